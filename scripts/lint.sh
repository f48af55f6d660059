#!/usr/bin/env bash
# Checks all our code, and fails on any warning. With --fix, formats it instead.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"
cd "$root"

# Files that git tracks or would track.
ours() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    if [ -f "$file" ]; then echo "$file"; fi
  done
}

failed=()
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

scripts/install-packages.sh lint
tools=$(scripts/python-tools.sh)
mapfile -t native < <(ours '*.c' '*.cpp' '*.h' '*.proto')
mapfile -t shell < <(ours '*.sh' .ci/run)
mapfile -t typed < <(ours '*.py' ':!tests/')
[ ${#native[@]} -gt 0 ] || die "git lists no sources here; lint from a clone"

if [ "${1:-}" = --fix ]; then
  clang-format-16 -i "${native[@]}"
  "$tools/ruff" check --quiet --fix-only
  "$tools/ruff" format --quiet
  exit
fi

check clang-format clang-format-16 --dry-run --Werror "${native[@]}"
check shellcheck shellcheck --external-sources "${shell[@]}"
check "ruff check" "$tools/ruff" check --quiet
check "ruff format" "$tools/ruff" format --quiet --diff
check mypy "$tools/mypy" "${typed[@]}"
check clang-tidy scripts/tidy.py "${native[@]}"
[ ${#failed[@]} -eq 0 ] || die "failed: ${failed[*]} (make format mends the formatting)"
