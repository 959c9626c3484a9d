#!/usr/bin/env bash
# Builds the package in build_out, or the target that is named.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

# A build folder belongs to one place, one toolkit and one set of presets.
configuration=$(printf '%s\n' "$PWD" "${ASCEND_HOME_PATH:?source the set_env.sh of the toolkit first}" "$(<CMakePresets.json)")
if [[ ! -f build_out/configuration || $(<build_out/configuration) != "$configuration" ]]; then
  rm -rf build_out
  cmake --preset default
  echo "$configuration" >build_out/configuration
fi
cmake --build build_out --target "${1:-package}"
