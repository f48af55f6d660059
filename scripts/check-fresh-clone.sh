#!/usr/bin/env bash
# Checks that what is committed is enough: clones it, builds it, installs it to a prefix, deletes
# the clone, and replays a capture with the installed program.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

say "Cloning and building"
git clone --quiet "file://$root" clone
make -C clone build TARGETS=spillway
cmake --install clone/build --prefix "$scratch/prefix"

PYTHONPATH=clone/bench /usr/bin/python3 - <<'PYTHON'
from pathlib import Path
from harness.capture import Capture

capture = Capture()
writer = capture.process("writer")
writer.write(writer.open("/var/log/known"), 12345)
capture.write(Path("known.scap"))
PYTHON
rm -rf clone

say "Running the installed program"
prefix/bin/spillway replay known.scap --config prefix/etc/spillway/spillway.yaml --summary out.json
/usr/bin/python3 - <<'PYTHON' || die "the installed program did not report the capture's 12345 bytes"
import json

(program,) = json.load(open("out.json"))["programs"]
raise SystemExit(program["io"]["file"]["write"]["bytes"] != 12345)
PYTHON
say "A fresh clone builds, installs and runs"
