# What builds and runs the program. scripts/run installs it into .env/.
name: benchrnn
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - ninja=1.13.2
  - onednn=3.13.4=omp*
  - onnxruntime-cpp=1.24.2=*cpu
  - libopenvino-intel-cpu-plugin=2026.4.0
  - libopenvino-onnx-frontend=2026.4.0
  - tbb-devel=2023.1.0
  - libhwy=1.4.0
  - fmt=12.2.0
  - nlohmann_json=3.12.0
  - pugixml=1.15
  - libzip=1.12.1
  - xxhash=0.8.3
