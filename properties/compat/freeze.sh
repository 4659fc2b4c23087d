#!/usr/bin/env bash
# Usage: freeze.sh WAITLAB RELEASE-FOLDER PG_CONFIG
#
# Writes down what a release does with the files in its folder. Run it once, with that release's build.
set -euo pipefail

for script in "$(dirname "$0")"/facts/*.sh; do
  bash "$script" "$1" "$3" "$(realpath "$2")" | LC_ALL=C sort -u >"$2/$(basename "$script" .sh).txt"
done
