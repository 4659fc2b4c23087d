#!/usr/bin/env bash
# Builds each mutant and reports what killed it. See docs/mutants.md.
#
#   scripts/mutants.sh            a sample of the mechanical ones, and of the written ones
#   ALL=1 scripts/mutants.sh      every mechanical one that the reasons cover, and every written one
#   scripts/mutants.sh NAME...    these written ones
#
# MUTANT_RUNS bounds each search, and JOBS is how many go on at once.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build
if [[ -n ${ALL:-} ]]; then
  runs_max=${MUTANT_RUNS:-1000000} sample_size=700 written_one_in=1
else
  runs_max=${MUTANT_RUNS:-300000} sample_size=60 written_one_in=5
fi
(($# == 0)) || runs_max=${MUTANT_RUNS:-1000000}
job_count=${JOBS:-$(nproc)}

[[ -f $build/build.ninja ]] || cmake --preset default
cmake --build "$build" --parallel "$job_count" --target waitlab search_attribution
# shellcheck source=properties/mutants/build.sh
source properties/mutants/build.sh

row() { printf '%-38s %-9s %-21s %7s %6s\n' "$@"; }

# Prints the table's row for mutant $1. The search's own output stays in the mutant's folder.
try_mutant() {
  local name=$1 log=$out/$1/search.log runs=$runs_max status=0 excuse seconds outcome
  build_mutant "$name" || { row "$name" BROKEN - - - && return; }
  excuse=$(mutant_excuse "$name")
  # A short search is enough to expose an argument that is plainly false.
  [[ -z $excuse ]] || runs=$((runs_max / 20 + 1))
  seconds=$(
    TIMEFORMAT='%U %S'
    { time search_mutant "$name" "$runs" >"$log" 2>&1; } 2>&1
  ) || status=$?
  case $status/${excuse:+excused} in
    0/) outcome=SURVIVED ;;
    0/excused) outcome=explained ;;
    1/) outcome=killed ;;
    1/excused) outcome=REFUTED ;;
    *) outcome=BROKEN && cat "$log" >&2 ;;
  esac
  ((status != 1)) || runs=$(sed -n 's/^seed \([0-9]*\) fails.*/\1/p' "$log")
  row "$name" "$outcome" "$(sed -n 's/^FAILED \([^:]*\):.*/\1/p' "$log" | grep . || echo -)" \
    "$runs" "$(LC_ALL=C awk '{ printf "%.2f", $1 + $2 }' <<<"${seconds//,/.}")"
}

try_all() {
  local name running=0
  for name in "$@"; do
    if ((running++ >= job_count)); then wait -n; fi
    try_mutant "$name" &
  done
  wait
}

# By its name alone, so that a new mutant displaces none. ring_search.sh needs the first three.
is_sampled() {
  [[ $1 =~ ^ring-(no-writer-fence|no-reader-fence|parity-only)$ ]] ||
    (($(cksum <<<"$1" | cut -d ' ' -f 1) % written_one_in == 0))
}

names=("$@")
prepare_mutant_builds

# A kill means nothing if the search also fails without the edit. `mutate` sees to that itself.
if (($# == 0)); then
  bash properties/mutants/check_edits.sh
  for name in $(mutant_names); do ! is_sampled "$name" || names+=("$name"); done
  mutate_recorder --sample "$sample_size" --reasons properties/mutants/recorder.reasons \
    --seeds "1..$runs_max" --jobs "$job_count"
else
  "$waitlab" explore --seeds "1..$runs_max" --no-shrink --jobs "$job_count"
fi
"$build/properties/mutants/search_attribution" $((runs_max / 20 + 1))

echo
row mutant outcome property runs 'CPU s'
try_all "${names[@]}" | tee "$out/results.txt"

echo
while read -r name; do
  echo "$name: $(mutant_excuse "$name")" | fold -s -w 100
done < <(awk '$2 == "explained" { print $1 }' "$out/results.txt")
awk -v expected=${#names[@]} '
  $2 == "killed" { ++killed; if ($5 > slowest) slowest = $5 }
  $2 == "explained" { ++explained }
  END {
    failed = expected - killed - explained
    printf "\n%d killed, the slowest in %.2f s; %d explained; %d to look into\n",
      killed, slowest, explained, failed
    exit failed != 0
  }' "$out/results.txt"

(($# != 0)) || bash properties/mutants/ring_search.sh "$build"
