# The formatters, linters and fuzzer. scripts/lint and scripts/fuzz add them to .env/.
dependencies:
  - ruff=0.16.9
  - mypy=1.20.0
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - clang-22=22.1.0
