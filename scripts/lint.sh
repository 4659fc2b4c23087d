#!/usr/bin/env bash
# clang-format, shellcheck, flake8, mypy and clang-tidy, over everything.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z '*.h' '*.c' '*.cc' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' '*.bash' .ci/run |
  xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR
git ls-files -z '*.py' | xargs -0 flake8 --max-line-length=100
# What drives the browser. Its tests are only linted.
mypy --strict --follow-imports=skip --ignore-missing-imports --cache-dir=/dev/null properties/page/browser.py

# Each target is one translation unit here, so that its headers are parsed once.
build=build/lint
cmake --preset lint >/dev/null
cmake -DOUTPUT="$build/report/page_assets.cc" -P report/page/embed.cmake

# The static analyser looks into included .cc files only under this name. It is slow, so it gets the
# production code, and the other checks get everything.
for unit in $(jq -r '.[].file' "$build/compile_commands.json" | grep "/$build/hooks/.*/unity_"); do
  cp "$unit" "${unit/\/unity_//UnifiedSource_}"
done
sed -i -E "s#(/$build/hooks/[^ \"]*)/unity_#\1/UnifiedSource_#g" "$build/compile_commands.json"

tidy() {
  local checks=(--checks='-clang-analyzer-*')
  [[ $2 != */UnifiedSource_* ]] || checks=()
  clang-tidy --quiet -p "$1" --config-file=.clang-tidy "${checks[@]}" "$2" 2>&1 |
    { grep -v 'warnings\? generated' || true; }
  return "${PIPESTATUS[0]}"
}
export -f tidy
jq -r '.[].file' "$build/compile_commands.json" | sort -u |
  xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'tidy "$@"' tidy "$build"
