#!/usr/bin/env bash
# Fetches Debian's newest cloud kernel of a series, such as 6.1, once, and prints its folder.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

series=${1:?usage: fetch-guest-kernel.sh SERIES}
prefix=$cache/guest/linux-$series

mkdir -p "$cache/guest"
exec 9>"$prefix.lock"
flock 9
if [ ! -f "$prefix/done" ]; then
  package=$(private_apt apt-cache pkgnames "linux-image-$series." |
    sed -n '/-cloud-amd64-unsigned$/p' | sort -V | tail -1)
  [ -n "$package" ] || die "Debian 12 and its backports have no cloud kernel $series"
  say "Fetching $package"
  rm -rf "$prefix"
  unpack_package "$package" "$prefix"
  touch "$prefix/done"
fi
echo "$prefix"
