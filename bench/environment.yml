# The peers that `./x bench` times beside Uncanny.
name: uncanny-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pytorch-cpu=2.14.1
  - onednn=3.13.*=omp_*
  - numpy
