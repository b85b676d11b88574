# Everything that scripts/run and scripts/test need. They install it into .env/.
name: benchrnn
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - ninja=1.13.2
  - onednn=3.13.4=omp*
  - tbb-devel=2023.1.0
  - libhwy=1.4.0
  - fmt=12.2.0
  - nlohmann_json=3.12.0
  - pugixml=1.15
  - libzip=1.12.1
  - xxhash=0.8.3
  - gtest=1.18.0
  - libjemalloc=5.3.1
  - python=3.13.16
  - pytest=9.1.1
  - hypothesis=6.170.1
  - numpy=2.5.4
  - ruff=0.16.9
  - mypy=1.20.0
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - clang-22=22.1.0
