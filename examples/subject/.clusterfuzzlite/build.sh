#!/usr/bin/env bash
# Builds the subject's fuzz target into $OUT, for ClusterFuzzLite and for OSS-Fuzz.
set -euo pipefail
cd "$SRC/subject"

cmake -S . -B "$WORK/fuzzer" -G Ninja --fresh -DWAITLAB_SOURCE="$PWD/waitlab" \
  -DWAITLAB_FUZZ_ENGINE="$LIB_FUZZING_ENGINE" -DWAITLAB_ABSEIL_SOURCE="$SRC/abseil-cpp"
cmake --build "$WORK/fuzzer" --target tiny_recorder_fuzzer
cp "$WORK/fuzzer/tiny_recorder_fuzzer" "$OUT/"
zip -qjr "$OUT/tiny_recorder_fuzzer_seed_corpus.zip" waitlab/corpus/fuzz/run
