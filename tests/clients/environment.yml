# What `./x test clients` and `./x bench models` run in. The tests build llama.cpp themselves, against the toolkit.
name: uncanny-clients
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  # A torch-npu wheel loads only beside a PyTorch with its version of pybind11. That of 2.14.0 is newer than conda-forge's.
  - pytorch-cpu=2.13.0=*mkl*
  - numpy
  - pytest
  - pyyaml
  - pip
  - pip:
      - gguf
      - protobuf  # TorchAir's
      - torch-npu==2.13.0
      - transformers
