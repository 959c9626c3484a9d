# The peers that `./x bench` times beside Uncanny. The conformance suite takes its answers from PyTorch.
name: uncanny-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pytorch-cpu=2.14.1
  - onednn=3.13.*=omp_*
  - numpy
  - pytest
  # conda-forge's builds of these need an older PyTorch.
  - pip
  - pip:
      - onnx
      - onnxruntime
      - opencv-python-headless<5  # later ones read no Caffe
      - pillow
      - transformers
