# shellcheck shell=bash
# Source this file, from bash or zsh, to make this toolkit the CANN installation that builds and programs find.

# _uncanny_add first|last VARIABLE FOLDER puts the folder in a colon-separated list, exactly once.
_uncanny_add() {
  local list=""
  eval "list=:\${$2:-}:"
  while [[ $list == *":$3:"* ]]; do list=${list%%":$3:"*}:${list#*":$3:"}; done
  list=${list#:}
  list=${list%:}
  if [[ $1 == first ]]; then export "$2=$3${list:+:$list}"; else export "$2=${list:+$list:}$3"; fi
}

_uncanny_set_env() {
  local root
  root=$(readlink -f -- "$1")
  root=${root%/*}
  export ASCEND_HOME_PATH="$root" ASCEND_TOOLKIT_HOME="$root" ASCEND_INSTALL_PATH="$root"
  export ASCEND_CANN_PACKAGE_PATH="$root" ASCEND_AICPU_PATH="$root" ASCEND_OPP_PATH="$root/opp"
  export ASCEND_HOME_DIR="$root" DDK_PATH="$root" NPU_HOST_LIB="$root/lib64"
  _uncanny_add first PATH "$root/bin"
  _uncanny_add last PATH "$root/libexec/uncanny/fallback"
  _uncanny_add first LD_LIBRARY_PATH "$root/lib64"
  _uncanny_add last PYTHONPATH "$root/python/site-packages"
}

_uncanny_set_env "${BASH_SOURCE[0]:-$0}"
unset -f _uncanny_add _uncanny_set_env
