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
    # The ONNX runtimes are optional: their backends open these libraries when they are used.
    - >-
      cmake -S . -B out -G Ninja ${CMAKE_ARGS} -DCMAKE_INSTALL_PREFIX=$PREFIX
      -DBENCHRNN_ONNXRUNTIME=ON -DONNXRUNTIME_LIBRARY=libonnxruntime.so.1
      -DBENCHRNN_OPENVINO=ON -DOPENVINO_LIBRARY=libopenvino_c.so.2640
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
    - onnxruntime-cpp 1.24.* *cpu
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
      - onnxruntime-cpp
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
  - requirements:
      run:
        - onnxruntime-cpp * *cpu
        - libopenvino-intel-cpu-plugin ==2026.4.0
        - libopenvino-onnx-frontend ==2026.4.0
    script:
      - benchrnn --backend=onnxruntime,openvino --alg=VANILLA_LSTM --fail-on-skip t3sic8

about:
  summary: A correctness and performance test driver for RNN primitives
  license: Apache-2.0
  license_file: LICENSE
