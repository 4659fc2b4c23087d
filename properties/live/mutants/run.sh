#!/usr/bin/env bash
# Puts each bug of example.mutants into a copy of examples/extension, and searches for it with no
# scenario. Each must be found, shrink to few lines, and fail again from the saved file.
#
#   properties/live/mutants/run.sh WAITLAB [NAME...]
#
# Each search ends after 20 s, or else after the range of seeds in MUTANT_SEEDS. With --edits for
# WAITLAB, it only checks that every edit applies.
set -euo pipefail
waitlab=$1
shift
[[ $waitlab == --edits ]] || waitlab=$(realpath "$(command -v "$waitlab")")
cd "$(dirname "$0")/../../.."
# shellcheck source=properties/mutants/catalogue.sh
source properties/mutants/catalogue.sh
mutant_files=(properties/live/mutants/*.mutants)

lines_max=25
bound=(--time 20s)
[[ -z ${MUTANT_SEEDS:-} ]] || bound=(--seeds "$MUTANT_SEEDS")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_CACHE_HOME=$scratch/cache

row() { printf '%-38s %-9s %-20s %6s %6s\n' "$@"; }

# Prints the row of mutant $1, and fails unless it was killed.
try_mutant() {
  local name=$1 folder=$scratch/$1 outcome=killed status=0 lines=-
  mkdir -p "$folder/examples"
  cp -r examples/extension "$folder/examples"
  apply_mutant "$name" "$folder" || return 1
  [[ $waitlab != --edits ]] || return 0

  local extension=(--extension "$folder/examples/extension") result=$folder/result.json
  "$waitlab" explore "${extension[@]}" "${bound[@]}" --jobs 1 \
    --out "$folder/failures" --format json >"$result" 2>"$folder/errors" || status=$?
  case $status in
    0) outcome=SURVIVED ;;
    1)
      lines=$(cat "$folder"/failures/*.scn | grep -cvE '^\s*(#|$)')
      ((lines <= lines_max)) || outcome=LONG
      status=0
      "$waitlab" run "$folder"/failures/*.scn "${extension[@]}" >/dev/null || status=$?
      ((status == 1)) || outcome=UNSTEADY
      ;;
    *) outcome=BROKEN && cat "$folder/errors" >&2 ;;
  esac
  row "$name" "$outcome" "$(jq -r '.failures[0].invariant // "-"' "$result")" \
    "$(jq .schedules "$result")" "$lines"
  [[ $outcome == killed ]]
}

names=("$@")
(($# != 0)) || mapfile -t names < <(mutant_names)
[[ $waitlab == --edits ]] || row mutant outcome property runs lines
failed=0
for name in "${names[@]}"; do try_mutant "$name" || failed=$((failed + 1)); done
echo "$((${#names[@]} - failed)) of ${#names[@]} passed"
((failed == 0))
