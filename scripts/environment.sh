# Sourced by the other scripts: installs the pinned dependencies into .env/, and defines `build`.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
prefix=$root/.env

install_dependencies() {
  local wanted=("$root"/scripts/environment{,.test,.lint}.yml)
  # Neither the packages nor a build folder survive a move of the checkout.
  local stamp
  stamp="$prefix $(cat "${wanted[@]}")"
  [[ $(cat "$prefix/stamp" 2>/dev/null) == "$stamp" ]] && return
  local tool
  tool=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $tool ]]; then
    cat >&2 <<TEXT
benchrnn: its dependencies come from conda-forge, and none of micromamba, mamba and conda is on PATH.
Install micromamba (https://mamba.readthedocs.io, a single file), and run this again. Or install the
packages named in scripts/environment.yml by other means, and build with plain CMake:
  cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/they/are && cmake --build build
TEXT
    exit 2
  fi
  echo "benchrnn: installing the dependencies into $prefix" >&2
  rm -rf "$prefix" "$root"/{build,build-sanitize}/{CMakeCache.txt,options}
  "$tool" env create --yes --quiet --prefix "$prefix" "${wanted[@]/#/--file=}" >&2
  echo "$stamp" >"$prefix/stamp"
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
    -DBENCHRNN_CUDA="$(wants_cuda)" "$@")
  if [[ ! -f $folder/build.ninja || $(cat "$folder/options" 2>/dev/null) != "${options[*]}" ]]; then
    echo "benchrnn: building in $folder, which takes some minutes; the progress is in $folder/log" >&2
    CUDAHOSTCXX=$compiler cmake -S "$root" -B "$folder" --log-level=WARNING "${options[@]}" >&2
    echo "${options[*]}" >"$folder/options"
  fi
  ninja -C "$folder" -j "$(nproc --all)" >"$folder/log" || { cat "$folder/log" >&2; exit 2; }
}

install_dependencies
export PATH=$prefix/bin:$PATH
