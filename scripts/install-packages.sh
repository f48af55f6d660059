#!/usr/bin/env bash
# Installs what is missing of the Debian packages in scripts/packages/GROUP.txt.
# Servers come as programs only: none is started, now or at the next boot.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

policy=/usr/sbin/policy-rc.d

installed() {
  dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
    awk '$1 == "installed" { print $2 }' | sort -u
}

restore_policy() {
  as_root rm -f "$policy"
  if [ -e "$policy.spillway" ]; then as_root mv "$policy.spillway" "$policy"; fi
}

# Package scripts ask policy-rc.d before they start a service; 101 means no.
forbid_service_starts() {
  if [ -e "$policy" ]; then
    local answer=0
    "$policy" prometheus start >/dev/null 2>&1 || answer=$?
    [ "$answer" -ne 101 ] || return 0
    as_root mv "$policy" "$policy.spillway"
  fi
  trap restore_policy EXIT
  printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
  as_root chmod 755 "$policy"
}

disable_services_of() {
  command -v systemctl >/dev/null || return 0
  local units
  mapfile -t units < <(dpkg-query --listfiles "$@" |
    sed -nE 's,^(/usr)?/lib/systemd/system/([^/@]+\.(service|socket|timer))$,\2,p')
  [ ${#units[@]} -eq 0 ] || as_root systemctl --quiet disable "${units[@]}"
}

[ $# -gt 0 ] || die "name one or more groups: build, test, lint, bench"
lists=()
for group in "$@"; do
  [ -f "$root/scripts/packages/$group.txt" ] || die "no package group '$group' in scripts/packages"
  lists+=("$root/scripts/packages/$group.txt")
done
command -v dpkg-query >/dev/null || die "this is not Debian; see docs/building.md for other systems"

mapfile -t missing < <(awk '$1 ~ /^[a-z0-9]/ { print $1 }' "${lists[@]}" | sort -u |
  comm -23 - <(installed))
[ ${#missing[@]} -gt 0 ] || exit 0

say "Installing ${missing[*]}"
[ "$(id -u)" -eq 0 ] || command -v sudo >/dev/null ||
  die "installing packages needs root or sudo; run $0 $* as root"
forbid_service_starts
as_root apt-get -q update >&2
as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 install \
  --yes --no-install-recommends "${missing[@]}" >&2
disable_services_of "${missing[@]}"
