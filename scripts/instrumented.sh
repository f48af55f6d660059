# shellcheck shell=bash
# Shared by sanitize.sh and fuzz.sh: builds a preset, and runs programs so that no report is missed.

# shellcheck source=scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
cd "$root" || exit

# build_preset PRESET [TARGET...] builds in build-PRESET.
build_preset() {
  scripts/install-packages.sh build test
  [ -f "build-$1/build.ninja" ] || cmake --preset "$1"
  cmake --build "build-$1" --parallel "$(nproc)" --target "${@:2}"
}

export ASAN_SYMBOLIZER_PATH=/usr/bin/llvm-symbolizer-16
export ASAN_OPTIONS=detect_leaks=1:detect_stack_use_after_return=1
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1:external_symbolizer_path=$ASAN_SYMBOLIZER_PATH
TSAN_OPTIONS+=:suppressions=$root/tests/threads/suppressions.txt

# A test may expect its child to fail, and would then take a sanitizer's exit for a pass. So reports
# go to files, and any file fails the command.
without_reports() {
  local reports status=0
  reports=$(mktemp -d)
  chmod 1777 "$reports" # a child may change its user
  local log=log_path=$reports/report
  ASAN_OPTIONS=$ASAN_OPTIONS:$log UBSAN_OPTIONS=$UBSAN_OPTIONS:$log TSAN_OPTIONS=$TSAN_OPTIONS:$log \
    "$@" || status=$?
  if ! rmdir "$reports" 2>/dev/null; then
    cat "$reports"/* >&2
    rm -r "$reports"
    die "a sanitizer made the report above"
  fi
  return "$status"
}
