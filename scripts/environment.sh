# Sourced by the other scripts. It defines `install_packages` and `build`.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
prefix=$root/.env

# Runs install_packages.py, with a py-rattler that is kept no longer than that.
run_installer() (
  installer=$(mktemp -d)
  trap 'rm -rf "$installer"' EXIT
  PIP_ROOT_USER_ACTION=ignore PIP_REQUIRE_VIRTUALENV=0 python3 -m pip install --quiet --no-user \
    --disable-pip-version-check --target "$installer" py-rattler==0.30.2 PyYAML==6.0.3 &&
    PYTHONPATH=$installer python3 "$root/scripts/install_packages.py" "$prefix" "$@"
)

# install_packages [test [lint]]: puts the packages of environment.yml in .env/, with those of the named
# lists, and puts them on PATH.
install_packages() {
  local lists=("$root/scripts/environment.yml") name wanted present
  for name; do lists+=("$root/scripts/environment.$name.yml"); done
  local from_pypi=$root/scripts/requirements.test.txt
  # The stamp has the folder's path, since neither the packages nor a build survive a move.
  wanted="$prefix $(cat "$from_pypi" "${lists[@]}")"$'\n'.
  present=$(cat "$prefix/stamp" 2>/dev/null) || true
  if [[ $present != "${wanted%.}"* ]]; then
    echo "benchrnn: installing the dependencies into $prefix" >&2
    # A further list is added to what is there. Any other change starts afresh.
    if [[ -z $present || $wanted != "${present%.}"* ]]; then
      rm -rf "$prefix" "$root"/{build,build-sanitize}/{CMakeCache.txt,options}
    fi
    rm -f "$prefix/stamp"
    if ! run_installer "${lists[@]}" >&2; then
      echo "benchrnn: could not install the dependencies. That takes Python 3.10 or later with pip, and access" \
        "to PyPI and conda-forge. docs/install.md covers mirrors, certificates, and building without them." >&2
      exit 2
    fi
    if [[ ${1:-} == test ]]; then
      "$prefix/bin/python" -m pip install --quiet --no-user --root-user-action=ignore \
        --disable-pip-version-check --requirement "$from_pypi" >&2
    fi
    echo "$wanted" >"$prefix/stamp"
  fi
  export PATH=$prefix/bin:$PATH
}

# The GPU backends are built where they could run, or as BENCHRNN_CUDA=ON or OFF says.
wants_cuda() {
  if [[ -n ${BENCHRNN_CUDA:-} ]]; then
    echo "$BENCHRNN_CUDA"
  elif type -P nvcc >/dev/null && nvidia-smi -L >/dev/null 2>&1; then
    echo ON
  else
    echo OFF
  fi
}

# build FOLDER [CMAKE_OPTION...]: prints only to standard error, and nothing if there is nothing to do.
build() {
  local folder=$root/$1
  shift
  local compiler=$prefix/bin/x86_64-conda-linux-gnu-g++
  local options=(-G Ninja -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_COMPILER="$compiler"
    -DBENCHRNN_ONNXRUNTIME=ON -DBENCHRNN_OPENVINO=ON -DBENCHRNN_CUDA="$(wants_cuda)" "$@")
  if [[ ! -f $folder/build.ninja || $(cat "$folder/options" 2>/dev/null) != "${options[*]}" ]]; then
    echo "benchrnn: building in $folder, which takes some minutes" >&2
    CUDAHOSTCXX=$compiler cmake -S "$root" -B "$folder" --log-level=WARNING "${options[@]}" >&2
    echo "${options[*]}" >"$folder/options"
  fi
  # Two scripts may run at once. nproc would take OpenMP's variables for the number of cores.
  flock --close "$folder" ninja -C "$folder" -j "$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)" |
    sed --unbuffered '/^ninja: \(Entering\|no work\)/d; /Re-checking globbed/d' >&2 || exit 2
}
