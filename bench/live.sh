#!/usr/bin/env bash
# Runs for each CPU second of the live host, over all its processes, with the start-up taken off.
#
#   bench/live.sh WAITLAB RUNS SCENARIO --extension DIR [FLAG...]
set -euo pipefail
waitlab=$1 run_count=$2 scenario=$3
shift 3

# The server's children are never waited for, so time(1) would miss them.
cpu_ms_of() {
  local last_seed=$1
  shift
  perf stat -e task-clock -x, --log-fd 3 "$waitlab" explore "$scenario" "$@" --strategy random \
    --jobs 1 --seeds "0..$last_seed" 3>&1 >/dev/null | cut -d, -f1
}

cpu_ms_of 0 "$@" >/dev/null # Builds the extension.
start_up_ms=$(cpu_ms_of 0 "$@")
total_ms=$(cpu_ms_of "$run_count" "$@")
awk "BEGIN { printf \"%.0f runs a CPU second\n\", 1000 * $run_count / ($total_ms - $start_up_ms) }"
