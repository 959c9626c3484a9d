#!/usr/bin/env bash
# Installs a package of custom operators, which follows this script as a .tar.gz. It was built by Uncanny.
set -euo pipefail
vendor=@vendor@

fail() {
  echo "$0: error: $1" >&2
  exit 1
}

prefix=""
for option; do
  case $option in
    --install-path=/*) prefix=${option#*=} ;;
    --install-path=*) fail "--install-path must be absolute" ;;
    --quiet | --install) ;;
    *)
      echo "usage: $0 [--install-path=FOLDER]"
      [[ $option == --help || $option == -h ]]
      exit
      ;;
  esac
done
[[ $prefix || ${ASCEND_OPP_PATH:-} ]] || fail "ASCEND_OPP_PATH is not set; source set_env.sh, or give --install-path"

vendors=${prefix:-$ASCEND_OPP_PATH}/vendors
package=$vendors/$vendor
draft=$vendors/.$vendor.new
earlier=$vendors/.$vendor.old
mkdir -p "$vendors"
exec 9<"$vendors"
flock 9

# Also mends what an installer that was killed left behind.
tidy() {
  if [[ -e $earlier && ! -e $package ]]; then mv -T "$earlier" "$package"; fi
  rm -rf "$draft" "$earlier" "$vendors/.config.ini.new"
}
tidy
trap tidy EXIT

mkdir -p "$draft/bin"
tail -n +@archive_line@ "$0" | tar -xzm --no-same-owner --no-same-permissions -C "$draft" ||
  fail "cannot unpack $vendor; this file is damaged or the disk is full"
cat >"$draft/bin/set_env.bash" <<END
export ASCEND_CUSTOM_OPP_PATH=$(printf %q "$package")\${ASCEND_CUSTOM_OPP_PATH:+:\$ASCEND_CUSTOM_OPP_PATH}
export LD_LIBRARY_PATH=$(printf %q "$package/op_api/lib")\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}
END

# The package that was installed last is searched first.
if [[ ! $prefix ]]; then
  touch "$vendors/config.ini"
  awk -v vendor="$vendor" '
    !sub(/^[ \t]*load_priority[ \t]*=/, "") { print; next }
    { gsub(/[ \t\r]/, ""); n = split($0, names, ","); for (i = 1; i <= n; i++) if (names[i] != vendor) others = others "," names[i] }
    END { print "load_priority=" vendor others }' "$vendors/config.ini" >"$vendors/.config.ini.new"
fi

if [[ -e $package ]]; then mv -T "$package" "$earlier"; fi
mv -T "$draft" "$package"
if [[ $prefix ]]; then
  echo "Installed $package. To use it: source $package/bin/set_env.bash"
else
  mv -T "$vendors/.config.ini.new" "$vendors/config.ini"
  echo "Installed $package"
fi
echo SUCCESS
exit
