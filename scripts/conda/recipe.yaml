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
    - tbb-devel
    - libzip
    - xxhash
  run:
    - libgomp
    - onednn 3.* omp*

tests:
  - script:
      - benchrnn --batch=smoke --known-failures=known_failures_onednn_3.13.4

about:
  summary: A correctness and performance test driver for RNN primitives
  license: Apache-2.0
  license_file: LICENSE
