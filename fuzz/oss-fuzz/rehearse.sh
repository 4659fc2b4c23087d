#!/usr/bin/env bash
# Usage: rehearse.sh libfuzzer|afl ABSEIL_FOLDER
#
# Runs build.sh on a clone of HEAD as OSS-Fuzz would, but without its container. Then it takes the
# clone away, and fuzzes each target from $OUT for a few seconds. See docs/fuzzing.md.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
engine=${1:-}
abseil=$(realpath "${2:?name a folder with the source of Abseil}")
flags='-O1 -fno-omit-frame-pointer -gline-tables-only -fsanitize=address'
case $engine in
  libfuzzer)
    # Debian's libFuzzer is itself built with libstdc++.
    export CC=clang CXX=clang++ LIB_FUZZING_ENGINE='-fsanitize=fuzzer -l:libstdc++.so.6'
    flags+=' -fsanitize=fuzzer-no-link'
    ;;
  afl)
    export CC=afl-clang-fast CXX=afl-clang-fast++ LIB_FUZZING_ENGINE=/usr/lib/afl/libAFLDriver.a
    export AFL_QUIET=1 AFL_NO_UI=1 AFL_SKIP_CPUFREQ=1 AFL_NO_AFFINITY=1
    export AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
    ;;
  *) echo "usage: $0 libfuzzer|afl ABSEIL_FOLDER" >&2 && exit 2 ;;
esac

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export SRC=$scratch/src WORK=$scratch/work OUT=$scratch/out
export CFLAGS=$flags CXXFLAGS="$flags -stdlib=libc++"
mkdir "$SRC" "$WORK" "$OUT"
ln -s "$abseil" "$SRC/abseil-cpp"
git clone --quiet "$checkout" "$SRC/waitlab"

# quietly COMMAND...: shows the end of its output only if it fails.
quietly() { "$@" >log 2>&1 || { tail -n 40 log >&2 && return 1; }; }

quietly "$SRC/waitlab/.clusterfuzzlite/build.sh"
[[ $engine == afl ]] || quietly "$SRC/waitlab/fuzz/oss-fuzz/run_tests.sh"
git -C "$SRC/waitlab" status --porcelain | (! grep .)
rm -rf "$SRC" "$WORK"

for target in "$OUT"/*_fuzzer; do
  rm -rf seeds findings
  unzip -q "${target}_seed_corpus.zip" -d seeds
  if [[ $engine == afl ]]; then
    quietly afl-fuzz -i seeds -o findings -V 5 -m none -t 25000 -- "$target"
    grep -qE '^saved_crashes +: 0$' findings/default/fuzzer_stats
    runs=$(sed -n 's/^execs_done *: //p' findings/default/fuzzer_stats)
  else
    quietly "$target" -max_total_time=5 -timeout=25 -rss_limit_mb=2560 seeds
    runs=$(sed -n 's/^Done \([0-9]*\) runs.*/\1/p' log)
  fi
  echo "${target##*/}: $runs runs, no finding"
done
