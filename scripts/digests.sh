#!/usr/bin/env bash
# A seed must give the same runs under g++ and clang++, optimised or not. Takes the presets to
# compare with the default build.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."

presets=("$@")
(($# != 0)) || presets=(gcc-debug clang-debug clang-release)

digests() {
  "$1" explore --seeds 1..3000 --format json | jq -r .digest
  "$1" hunt --rule exact --seeds 1..500 --format json | sha256sum
  for scenario in corpus/ambiguities/*.scn corpus/regressions/*.scn; do
    "$1" run "$scenario" --seed 7 --format json | jq -r .digest
  done
}

expected=$(digests build/bin/waitlab)
for preset in "${presets[@]}"; do
  cmake --preset "$preset" >/dev/null
  cmake --build "build/$preset" --target waitlab
  found=$(digests "build/$preset/bin/waitlab")
  diff <(echo "$expected") <(echo "$found")
  echo "$preset gives the same $(wc -l <<<"$found") digests"
done
