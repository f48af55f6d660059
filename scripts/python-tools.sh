#!/usr/bin/env bash
# Installs the pinned Python tools, once, and prints the folder that holds their programs.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

requirements=$root/scripts/requirements.txt
venv=$cache/venv-$(sha256sum <"$requirements" | cut -c1-16)

mkdir -p "$cache"
exec 9>"$cache/venv.lock"
flock 9
if [ ! -f "$venv/done" ]; then
  say "Installing the Python tools"
  /usr/bin/python3 -m venv --clear "$venv" >&2
  "$venv/bin/pip" install --disable-pip-version-check --requirement "$requirements" >&2
  touch "$venv/done"
fi
echo "$venv/bin"
