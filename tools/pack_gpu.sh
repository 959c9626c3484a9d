#!/usr/bin/env bash
# Called by `./x pack gpu`, after a build. Makes what bench/gpu/main.py needs in build/gpu, and then build/gpu.tar.gz,
# which holds that and the toolkit's libraries, for a checkout on a machine that has a GPU but cannot build.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools=build/env/bin
rm -rf build/gpu
mkdir -p build/gpu/examples

export UNCANNY_BACKEND=cuda
kernels=(bench/kernels/{elementwise,norms,rotary,transpose}.asc)
build/toolkit/bin/uncanny cc -shared "${kernels[@]}" -o build/gpu/libkernels.so
build/toolkit/bin/uncanny cc -shared "${kernels[@]}" -o build/gpu/libkernels-cpu.so --no-gpu
for example in examples/*.asc; do
  build/toolkit/bin/uncanny cc "$example" -o "build/gpu/examples/$(basename "$example" .asc)"
done

test=build/cmake/tests/accelerator/accelerator_test
cp "$test" build/gpu
ldd "$test" | awk '/lib(gtest|gmock|stdc\+\+|rapidcheck)/ { print $3 }' | xargs cp -t build/gpu
"$tools/patchelf" --force-rpath --set-rpath '$ORIGIN:$ORIGIN/../toolkit/lib64' build/gpu/accelerator_test

tar --create --file build/gpu.tar.gz --use-compress-program 'gzip -3' --exclude libuncanny_cpu.so --exclude 'libdnnl*' \
  build/gpu build/toolkit/include build/toolkit/lib64
du -h build/gpu.tar.gz
