#!/usr/bin/env bash
# sanitize.sh [--compile-only] [NAME...] runs tests under sanitizers: address (with UBSan), thread,
# or by default both.
set -euo pipefail
# shellcheck source=scripts/instrumented.sh
. "$(dirname "$0")/instrumented.sh"

# The test programs in which our code starts threads.
threaded=(containers export threads)

compile_only=false
if [ "${1:-}" = --compile-only ]; then
  compile_only=true
  shift
fi

run_ctest() {
  without_reports ctest --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
}

address() {
  say "AddressSanitizer and UBSan"
  build_preset address all
  if $compile_only; then return; fi
  run_ctest --test-dir build-address
  local tools
  tools=$(scripts/python-tools.sh)
  SPILLWAY_BUILD=build-address without_reports "$tools/pytest" -m "not live" \
    tests/e2e/test_replay.py tests/e2e/test_captures.py
}

thread() {
  say "ThreadSanitizer"
  build_preset thread "${threaded[@]/%/_test}"
  if $compile_only; then return; fi
  run_ctest --test-dir build-thread -R "^($(IFS='|' && echo "${threaded[*]}"))\$"
}

[ $# -gt 0 ] || set -- address thread
for sanitizer in "$@"; do
  case $sanitizer in
    address) address ;;
    thread) thread ;;
    *) die "no sanitizer '$sanitizer'; name address, thread or neither" ;;
  esac
done
