#!/usr/bin/env bash
# Usage: check.sh WAITLAB RELEASE-FOLDER TOPIC [PG_CONFIG]
#
# Everything that the release did must still be done. facts/TOPIC.sh prints what a build does with
# the release's files, one fact a line, and RELEASE-FOLDER/TOPIC.txt is what the release printed.
# New facts are welcome; a missing one is a broken promise. docs/compatibility.md is the guide.
set -euo pipefail
export LC_ALL=C

kept=$2/$3.txt
today=$(bash "$(dirname "$0")/facts/$3.sh" "$1" "${4:-}" "$(realpath "$2")" | sort -u)
[[ -s $kept ]] || { echo "$kept is missing or empty" && exit 1; }
missing=$(comm -23 <(sort -u "$kept") - <<<"$today")
[[ -n $missing ]] || exit 0
echo "No longer true, of $kept:"
head -n 40 <<<"$missing"
echo "New in this build:"
comm -13 <(sort -u "$kept") - <<<"$today" | head -n 40
exit 1
