#!/usr/bin/env bash
# How soon the default search finds the three classic ring bugs, from an empty ring, and how small
# it makes them. Takes the build folder, in which scripts/mutants.sh has built them.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$1
status=0

# Field $1 of the JSON that is on standard input.
number() { grep -oE "\"$1\": ?[0-9]+" | grep -oE '[0-9]+$'; }

printf '\n%-22s %17s %6s %12s\n' mutant 'median schedules' lines preemptions
for name in ring-no-writer-fence ring-no-reader-fence ring-parity-only; do
  folder=$build/mutants/$name
  explore=("$build/bin/waitlab" explore corpus/search/ring.scn --subject "$folder/subject.so"
    --jobs 1)
  # A hundred searches from seeds far apart. Of the two middle counts, this takes the higher.
  median=$(for start in $(seq 1000000 1000000 100000000); do
    { "${explore[@]}" --seeds "$start..$((start + 99999))" --no-shrink --format json 2>/dev/null ||
      true; } | number schedules
  done | sort -n | sed -n 51p)

  rm -rf "$folder/shrunk"
  "${explore[@]}" --seeds 1..100000 --out "$folder/shrunk" >/dev/null || true
  line_count=$(cat "$folder"/shrunk/*.scn | grep -cvE '^(#|$)')
  preemption_count=$(cat "$folder"/shrunk/*.scn | grep -c '^ *preempt ' || true)
  printf '%-22s %17s %6s %12s\n' "$name" "$median" "$line_count" "$preemption_count"
  ((median <= 200 && line_count <= 15 && preemption_count <= 3)) || status=1
done
((status == 0)) || echo 'the limits are 200 schedules, 15 lines and 3 preemptions' >&2
exit $status
