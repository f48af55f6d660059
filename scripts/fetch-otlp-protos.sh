#!/usr/bin/env bash
# Fetches Debian's OpenTelemetry protocol definitions, once, and prints their import root.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

prefix=$cache/opentelemetry-proto

mkdir -p "$cache"
exec 9>"$prefix.lock"
flock 9
if [ ! -f "$prefix/done" ]; then
  say "Fetching the OpenTelemetry protocol definitions"
  unpack_package opentelemetry-proto "$prefix"
  touch "$prefix/done"
fi
echo "$prefix/usr/include"
