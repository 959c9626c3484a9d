# What `./x test clients` runs in. The clients themselves are built by the tests, against the toolkit.
name: uncanny-clients
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - numpy
  - pytest
  - huggingface_hub
  - pip
  - pip:
      - gguf
