# The linters that `./x lint` runs.
name: uncanny-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-format=22.1.0
  - clang-tools=22.1.0
  # clang-tidy reads the build's precompiled headers only if this is the compiler's own library.
  - libclang-cpp22.1=22.1.0
  - mypy
  - ruff
