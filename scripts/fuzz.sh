#!/usr/bin/env bash
# fuzz.sh [--seconds N] [NAME...] runs the named fuzzers, or all, one at a time.
# With --seconds each explores for that long, and keeps what it learns for the next time. Without,
# each makes a fixed number of runs from its committed seeds.
set -euo pipefail
# shellcheck source=scripts/instrumented.sh
. "$(dirname "$0")/instrumented.sh"

seconds=
if [ "${1:-}" = --seconds ]; then
  seconds=${2:-}
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || die "--seconds takes a whole number, such as 600"
  shift 2
fi
names=("$@")
[ $# -gt 0 ] || mapfile -t names < <(basename -s _fuzzer.cpp tests/fuzz/*_fuzzer.cpp)
for name in "${names[@]}"; do
  [ -f "tests/fuzz/${name}_fuzzer.cpp" ] || die "no fuzzer '$name'; see tests/fuzz for the names"
done

build_preset address "${names[@]/%/_fuzzer}"
out=build-address/fuzz
for name in "${names[@]}"; do
  say "Fuzzing $name"
  if [ -n "$seconds" ]; then
    corpus=$out/$name-corpus
    limit=(-max_total_time="$seconds")
  else
    corpus=$out/$name-brief
    limit=(-runs=5000 -seed=1)
    rm -rf "$corpus"
  fi
  mkdir -p "$corpus"
  folders=("$corpus")
  if [ -d "tests/fuzz/seeds/$name" ]; then folders+=("tests/fuzz/seeds/$name"); fi
  "$out/${name}_fuzzer" "${limit[@]}" -timeout=25 -verbosity=0 -print_funcs=0 \
    -print_final_stats=1 -artifact_prefix="$out/$name-" "${folders[@]}" ||
    die "$name failed; to see it again, give $out/${name}_fuzzer the file named above"
done
