# What the tests need besides environment.yml. scripts/test adds it to .env/.
dependencies:
  - gtest=1.18.0
  - libjemalloc=5.3.1
  - python=3.13.16
  - pip=26.2.1
  - pytest=9.1.1
  - hypothesis=6.170.1
  - numpy=2.5.4
