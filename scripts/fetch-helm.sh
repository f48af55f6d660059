#!/usr/bin/env bash
# Prints the path of helm, which Debian 12 lacks. If none is installed, fetches it once.
# Exits with 3 when this machine has no way to fetch it.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

if command -v helm; then exit; fi

prefix=$cache/helm

mkdir -p "$cache"
exec 9>"$prefix.lock"
flock 9
if [ ! -f "$prefix/done" ]; then
  rm -rf "$prefix"
  if command -v micromamba >/dev/null; then
    say "Fetching helm from conda-forge"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      kubernetes-helm >&2
  elif [ "${CI:-}" = true ] && command -v go >/dev/null; then
    say "Building helm"
    GOBIN=$prefix/bin go install helm.sh/helm/v3/cmd/helm@v3.16.4 >&2
  else
    echo "neither helm nor micromamba is installed; install either" >&2
    exit 3
  fi
  touch "$prefix/done"
fi
echo "$prefix/bin/helm"
