#!/usr/bin/env bash
# Usage: scaling.sh WAITLAB [FILTER]
#
# Runs each command on an input and on one ten times as large, by turns, and prints the ratio of
# their best times and the peak memory of each. It needs 3 GB of disk.
set -euo pipefail
waitlab=$(realpath "$1")
filter=${2:-}
corpus=$(realpath "$(dirname "$0")/../corpus")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export LC_ALL=C

# As `record` writes a trace: each backend's new rows, every 100 ms.
in_order_of_polls() {
  awk -F, '{ print (NR == 1 ? -1 : int($3 / 1e8)) "\t" $0 }' | sort -s -n -k1,1 -T . | cut -f2-
}

# Each input is named for its size, 1 or 10. The larger trace has over 10 million records.
for size in 1 10; do
  sed "s/^run-for .*/run-for $((21 * size))s/; /^variant /,\$d" "$corpus/incidents/checkout.scn" \
    >"workload$size.scn"
  "$waitlab" run "workload$size.scn" --trace by-backend.csv >/dev/null
  in_order_of_polls <by-backend.csv >"trace$size.csv"
  # A scenario, and so an import, cannot be as long as that trace.
  sed "s/^run-for .*/run-for $((500 * size))ms/" "workload$size.scn" >short.scn
  "$waitlab" run short.scn --trace "short$size.csv" >/dev/null
  {
    printf '%s\n' 'statement lookup select' '  execute IO:DataFileRead 1ms' 'client app'
    for ((query = 0; query < 1000 * size; ++query)); do echo '  query lookup'; done
  } >"exchange$size.scn"
done
echo "The larger trace has $(($(wc -l <trace10.csv) - 1)) records."

# compare NAME ARGUMENT...: @ in an argument stands for the size.
compare() {
  local name=$1 size began
  shift
  [[ $name == *"$filter"* ]] || return 0
  for size in 1 10 1 1 10 1 1 10; do
    rm -rf reproducer
    began=$EPOCHREALTIME
    /usr/bin/time -f %M -o memory "$waitlab" "${@//@/$size}" >/dev/null
    echo "$size $began $EPOCHREALTIME $(<memory)"
  done | awk -v name="$name" '
    !($1 in best) || $3 - $2 < best[$1] { best[$1] = $3 - $2 }
    $4 > peak[$1] { peak[$1] = $4 }
    END { printf "%-22s %8.2f %8.2f %6.1f %7d %7d%s\n", name, best[1], best[10], best[10] / best[1],
            peak[1] * 1.024 / 1000, peak[10] * 1.024 / 1000, (best[10] > 12 * best[1] ? "  MISSED" : "") }'
}

printf '%-22s %8s %8s %6s %7s %7s\n' command 's' '10x s' ratio MB '10x MB'
compare 'run, an exchange' run exchange@.scn
compare 'run, a workload' run workload@.scn
compare 'attribute, reference' attribute trace@.csv --rule reference --format csv
compare 'attribute, exact' attribute trace@.csv --rule exact --format csv
compare 'attribute, as text' attribute trace@.csv
compare explain explain trace@.csv
compare 'explain, a page' explain short@.csv --html page.html
compare replay replay trace@.csv
compare import import short@.csv
compare export export exchange@.scn --out reproducer
compare explore explore --seeds 1..@0000 --jobs 1
compare hunt hunt --rule reference --seeds 1..@0000
compare conform conform --seeds 1..@0
