# The peer that `./x bench` times beside Uncanny.
name: uncanny-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pytorch-cpu=2.14.1
  - numpy
