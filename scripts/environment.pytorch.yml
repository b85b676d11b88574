# scripts/test-pytorch installs this into .env-pytorch/. In .env/, it would replace the OpenMP runtime.
dependencies:
  - python=3.13.16
  - pytorch-cpu=2.14.1
  - numpy=2.5.4
  - cloudpickle=3.1.2
  - pytest=9.1.1
