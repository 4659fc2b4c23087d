#!/usr/bin/env bash
# Replays every seed corpus through its target. Needs no network, and writes only under $WORK.
set -euo pipefail
cd "$SRC/waitlab"

build=$WORK/tests
cmake -S . -B "$build" -G Ninja --fresh -DWAITLAB_CLI=OFF -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
cmake --build "$build" --target fuzzers
for corpus in corpus/fuzz/*; do
  "$build/fuzz_targets/${corpus##*/}_fuzzer" "$corpus" >/dev/null
  echo "$corpus passes"
done
