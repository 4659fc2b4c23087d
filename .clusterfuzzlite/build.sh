#!/usr/bin/env bash
# Builds the fuzz targets into $OUT, for ClusterFuzzLite and for OSS-Fuzz. CMake takes the compiler
# and its flags from $CC, $CXX, $CFLAGS and $CXXFLAGS.
set -euo pipefail
cd "$SRC/waitlab"

build=$WORK/fuzzers
cmake -S . -B "$build" -G Ninja --fresh -DWAITLAB_CLI=OFF -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DWAITLAB_FUZZ_ENGINE="$LIB_FUZZING_ENGINE" \
  -DWAITLAB_ABSEIL_SOURCE="$SRC/abseil-cpp"
cmake --build "$build" --target fuzzers

for corpus in corpus/fuzz/*; do
  name=${corpus##*/}
  target=$OUT/${name}_fuzzer
  cp "$build/bin/${name}_fuzzer" "$target"
  cp fuzz/oss-fuzz/targets.options "$target.options"
  [[ ! -f fuzz/$name.dict ]] || cp "fuzz/$name.dict" "$target.dict"
  rm -f "${target}_seed_corpus.zip"
  zip -qjr "${target}_seed_corpus.zip" "$corpus"
done
