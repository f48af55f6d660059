#!/usr/bin/env bash
# Unpacks a Debian package for the guests, once and without its dependencies, and prints its folder.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

package=${1:?usage: fetch-guest-package.sh PACKAGE}
prefix=$cache/guest/packages/${package//\//_}

mkdir -p "$cache/guest/packages"
exec 9>"$prefix.lock"
flock 9
if [ ! -f "$prefix.done" ]; then
  say "Fetching $package"
  unpack_package "$package" "$prefix"
  touch "$prefix.done"
fi
echo "$prefix"
