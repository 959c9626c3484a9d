# Everything that building, testing and running Uncanny needs. `./x` creates it in build/env.
name: uncanny
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The compiler driver loads an LLVM pass into clang, so these two must match.
  - clangxx=22.1.0
  - llvmdev=22.1.0
  - cmake>=3.28
  - make
  - ninja
  - patchelf
  - libhwy=1.4
  - ucc=1.8
  - onednn=3.13.*=threadpool_*
  - libboost-devel=1.91
  - cpptrace=1.0
  - cli11=2.7
  - fmt=12
  - nlohmann_json=3
  - zlib
  - libprotobuf=7
  - libjpeg-turbo=3
  - libpng=1.6
  - ffmpeg=9.*=lgpl*
  - gtest=1.17
  - rapidcheck
  - python=3.12
  - numpy
  - pytest
