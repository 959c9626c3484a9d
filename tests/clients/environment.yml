# What `./x test clients` and `./x bench models` run in. The tests build llama.cpp themselves, against the toolkit.
name: uncanny-clients
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch-cpu=2.14.1
  - numpy
  - pytest
  - pyyaml
  - pip
  - pip:
      - gguf
      - transformers
