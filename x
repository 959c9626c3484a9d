#!/usr/bin/env bash
# The entry point: builds, tests and times Uncanny in a conda environment that it keeps in build/.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=$root/build

usage() {
  cat <<'END'
usage: ./x COMMAND
  demo            build, then compile and run an Ascend C kernel
  build           build the toolkit in build/toolkit
  build cuda      the same with the CUDA back end, from now on
  test            build and run the tests
  test clients    run models through llama.cpp and torch_npu, both from PyPI
  test gpu        check and time the CUDA back end, with the python3 that is on the PATH
  bench [SUITE]   time Uncanny beside PyTorch (--help lists the options)
  fuzz [SECONDS]  fuzz the readers of models, AIPP files and pictures under ASan
  bench models    time whole models through torch_npu, and then as `bench graphs` does
  bench graphs    time ONNX models through atc and aclmdl, and the image pipeline
  pack gpu        make what checks the CUDA back end on a machine that cannot build
  names           write docs/names.md from the headers
  lint [BASE]     run the linters, on what changed since commit BASE if one is given
END
}

# Makes build/$1 from the file $2, unless it was made from the same text.
environment() {
  local prefix=$build/$1 file=$root/$2 manager
  cmp -s "$file" "$prefix/made-from.yml" && return
  manager=$(type -P micromamba || type -P mamba || type -P conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}")
  [[ $manager ]] || { echo "x: install micromamba, mamba or conda first" >&2; exit 1; }
  echo "Creating build/$1 from $2" >&2
  rm -rf "$prefix"
  "$manager" env create --yes --quiet --prefix "$prefix" --file "$file"
  cp "$file" "$prefix/made-from.yml"
}

configure() {
  environment env environment.yml
  local bin=$build/env/bin
  [[ -f $build/cmake/build.ninja && $# == 0 ]] ||
    "$bin/cmake" -S "$root" -B "$build/cmake" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
      -DCMAKE_MAKE_PROGRAM="$bin/ninja" -DCMAKE_C_COMPILER="$bin/clang" -DCMAKE_CXX_COMPILER="$bin/clang++" \
      -DCMAKE_PREFIX_PATH="$build/env" -DCMAKE_INSTALL_PREFIX="$build/toolkit" "$@"
}

build() {
  configure
  "$build/env/bin/cmake" --build "$build/cmake" --target all "$@"
  "$build/env/bin/cmake" --install "$build/cmake" >/dev/null
}

prepare_clients() {
  build
  environment env-clients tests/clients/environment.yml
  source "$build/toolkit/set_env.sh"
}

test_clients() {
  prepare_clients
  UNCANNY_CLIENTS=$build/clients "$build/env-clients/bin/python" -m pytest -p no:cacheprovider --tb=short -v -s \
    "$root/tests/clients" "$@"
}

pack_gpu() {
  configure -DUNCANNY_CUDA=ON
  build accelerator_test
  "$root/tools/pack_gpu.sh"
}

command=${1:-help}
shift || true
case $command in
  build)
    [[ ${1:-} == cuda ]] && configure -DUNCANNY_CUDA=ON
    build
    ;;
  demo)
    build
    "$build/toolkit/bin/uncanny" run "$root/examples/add.asc"
    ;;
  test)
    if [[ ${1:-} == clients ]]; then
      test_clients "${@:2}"
      exit
    elif [[ ${1:-} == gpu ]]; then
      pack_gpu
      exec python3 "$root/bench/gpu/main.py" "${@:2}"
    fi
    build tests
    environment env-bench bench/environment.yml
    "$build/env/bin/ctest" --test-dir "$build/cmake" --output-on-failure --parallel "$(nproc)" "$@"
    ;;
  bench)
    if [[ ${1:-} == models ]]; then
      prepare_clients
      "$build/env-clients/bin/python" "$root/bench/main.py" "$@"
      set -- graphs "${@:2}"
    fi
    build
    environment env-bench bench/environment.yml
    "$build/env-bench/bin/python" "$root/bench/main.py" "$@"
    ;;
  fuzz)
    build file_fuzzer
    environment env-bench bench/environment.yml
    "$build/env-bench/bin/python" "$root/tests/fuzz/seeds.py" "$build/fuzz"
    cd "$build/fuzz"
    ASAN_OPTIONS=allocator_may_return_null=1:detect_leaks=0 "$build/cmake/src/file_fuzzer" -max_total_time="${1:-300}" \
      -timeout=20 -max_len=30000 "${@:2}" corpus
    ;;
  pack)
    [[ ${1:-} == gpu ]] || { usage >&2; exit 2; }
    pack_gpu
    ;;
  names)
    build
    "$build/env/bin/python" "$root/tools/names.py" "$build/toolkit" "$root/docs/names.md"
    "$build/env/bin/python" "$root/tools/operators/generate.py" --table "$root/docs/operators.md"
    "$build/env/bin/python" "$root/tools/operators/specs.py" --page "$root/docs/graph_operators.md"
    ;;
  lint)
    build tests
    environment env-lint .ci/environment.yml
    "$root/.ci/lint" "$@"
    ;;
  help | -h | --help) usage ;;
  *) usage >&2; exit 2 ;;
esac
