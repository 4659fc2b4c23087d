#!/usr/bin/env bash
# Builds the fuzz targets and runs each for FUZZ_SECONDS, JOBS at a time. See docs/fuzzing.md.
#
#   scripts/fuzz.sh [--save] [TARGET...]
#
# FUZZ_SEED is libFuzzer's seed, which is otherwise random. --save then replaces each corpus under
# corpus/fuzz with a minimised one.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build/fuzz
seconds=${FUZZ_SECONDS:-60}
job_count=${JOBS:-$(nproc)}
save=false
if [[ ${1:-} == --save ]]; then
  save=true
  shift
fi
targets=("$@")
(($# != 0)) || mapfile -t targets < <(ls corpus/fuzz)

if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "FUZZ_SECONDS must be a positive number, not '$seconds'" >&2
  exit 2
fi
cmake --preset fuzz >/dev/null
cmake --build "$build" --parallel "$job_count" --target "${targets[@]/%/_fuzzer}"

row() { printf '%-12s %-7s %11s %7s %10s %7s %7s\n' "$@"; }
statistic() { sed -n "s/^stat::$1: *//p" "$2"; }

# The limits are OSS-Fuzz's, and targets.options holds what is passed to libFuzzer there too.
fuzz() {
  local name=$1 log=$build/$1.log outcome=passed options times runs cpu
  mkdir -p "$build/corpus/$name" "$build/findings"
  mapfile -t options < <(sed -n 's/^\([a-z_]*\) = /-\1=/p' fuzz/oss-fuzz/targets.options)
  options+=("-seed=${FUZZ_SEED:-0}")
  [[ ! -f fuzz/$name.dict ]] || options+=("-dict=fuzz/$name.dict")
  times=$(
    TIMEFORMAT='%U %S'
    { time "$build/bin/${name}_fuzzer" "${options[@]}" -max_total_time="$seconds" -timeout=25 \
      -rss_limit_mb=2560 -print_final_stats=1 -artifact_prefix="$build/findings/$name-" \
      "$build/corpus/$name" "corpus/fuzz/$name" >"$log" 2>&1; } 2>&1
  ) || outcome=FAILED
  [[ $outcome == passed ]] || tail -n 60 "$log" >&2
  runs=$(statistic number_of_executed_units "$log")
  cpu=$(LC_ALL=C awk '{ printf "%d", $1 + $2 + 1 }' <<<"${times//,/.}")
  row "$name" "$outcome" "${runs:-0}" "$cpu" $((${runs:-0} / cpu)) \
    "$(statistic peak_rss_mb "$log")" "$(grep -oE 'cov: [0-9]+' "$log" | tail -n 1 | cut -c 6-)"
}

# Keeps few inputs that between them reach every edge.
minimise() {
  local kept=$build/minimised/$1
  rm -rf "$kept"
  mkdir -p "$kept"
  "$build/bin/${1}_fuzzer" -set_cover_merge=1 -use_counters=0 "$kept" "corpus/fuzz/$1" \
    "$build/corpus/$1" >"$build/$1.merge.log" 2>&1
  rm -r "corpus/fuzz/$1"
  mv "$kept" "corpus/fuzz/$1"
}

fuzz_all() {
  local name running=0
  for name in "${targets[@]}"; do
    if ((running++ >= job_count)); then wait -n; fi
    fuzz "$name" &
  done
  wait
}

row target outcome executions 'CPU s' 'per CPU s' 'RSS MB' edges
fuzz_all | tee "$build/results.txt"
if [[ $(grep -c ' passed ' "$build/results.txt") != "${#targets[@]}" ]]; then
  echo "The inputs that failed are in $build/findings." >&2
  exit 1
fi
if $save; then
  for name in "${targets[@]}"; do minimise "$name"; done
fi
