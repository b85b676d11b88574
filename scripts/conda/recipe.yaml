package:
  name: benchrnn
  version: 0.1.0

# This checkout, or the repository that BENCHRNN_GIT names.
source:
  - if: env.exists("BENCHRNN_GIT")
    then:
      git: ${{ env.get("BENCHRNN_GIT", default="") }}
    else:
      path: ../..

build:
  script:
    - cmake -S . -B out -G Ninja ${CMAKE_ARGS} -DCMAKE_INSTALL_PREFIX=$PREFIX
    - cmake --build out --parallel ${CPU_COUNT}
    - cmake --install out
    - cp -r python/src/benchrnn $SP_DIR
  # The Python package has no extension module.
  python:
    version_independent: true

requirements:
  build:
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.28.*
    - cmake
    - ninja
  host:
    - fmt
    - libgomp
    - libhwy
    - nlohmann_json
    - onednn 3.* omp*
    - pugixml
    - python
    - tbb-devel
    - libzip
    - xxhash
  run:
    - cloudpickle >=3
    - libgomp
    - numpy >=1.24
    - onednn 3.* omp*
    - python >=3.10
  ignore_run_exports:
    from_package:
      - python

tests:
  - script:
      - benchrnn --batch=smoke --known-failures=known_failures_onednn_3.13.4
  - files:
      source:
        - python/examples/numpy_lstm.py
    script:
      - cd python/examples
      - benchrnn --backend=numpy_lstm.py:lstm --alg=VANILLA_LSTM --fail-on-skip t3sic8
      - python -c "import benchrnn, numpy_lstm; benchrnn.check(numpy_lstm.lstm, like='LSTM', problems=5)"

about:
  summary: A correctness and performance test driver for RNN primitives
  license: Apache-2.0
  license_file: LICENSE
