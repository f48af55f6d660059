#!/usr/bin/env bash
# Prints the path of a tar of Debian 12 that holds the essential packages, the named ones, and
# what they depend on. The first call for a set of packages makes it.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

[ $# -gt 0 ] || die "usage: $0 PACKAGE..."
packages=$(printf '%s\n' "$@" | LC_ALL=C sort -u | paste -sd,)
archive=$cache/roots/bookworm-$(sha256sum <<<"$packages" | cut -c1-12).tar

mkdir -p "$cache/roots"
exec 9>"$archive.lock"
flock 9
if [ ! -f "$archive" ]; then
  mirror=$(debian_mirror)
  [ -n "$mirror" ] || die "apt has no Debian 12 source here; see docs/building.md for other systems"
  say "Making a Debian 12 root with $# more packages"
  # Nothing is mounted, so an interrupted run leaves no mount behind.
  as_root mmdebstrap --quiet --mode=root --variant=essential --format=tar --skip=chroot/mount \
    --include="$packages" --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    bookworm "$archive.partial" "deb $mirror bookworm main" >&2
  mv "$archive.partial" "$archive"
fi
echo "$archive"
