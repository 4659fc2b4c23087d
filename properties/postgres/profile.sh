#!/usr/bin/env bash
# Usage: profile.sh WAITLAB PG_CONFIG [SECONDS]
#
# Two servers run TPC-B at the same time: one with pg_waitlab, one with pg_wait_sampling. Prints each
# event's share of the clients' waiting, and fails if any two shares are over 3 points apart.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"
seconds=${3:-30}

[[ -e $("$pg_config" --pkglibdir)/pg_wait_sampling.so ]] || skip "pg_wait_sampling is not installed"
start_server main "shared_preload_libraries = pg_waitlab" "pg_waitlab.capture = trace"
start_server sampled "shared_preload_libraries = pg_wait_sampling" \
  "pg_wait_sampling.profile_period = 2" "pg_wait_sampling.profile_queries = off"
sql -h "$scratch/sampled" -c "CREATE EXTENSION pg_wait_sampling"
for server in main sampled; do pgbench -h "$scratch/$server" -i -q -s 4 2>/dev/null; done
for server in main sampled; do
  pgbench -h "$scratch/$server" -n -c 8 -T $((seconds + 60)) >/dev/null 2>&1 &
done

sleep 2
sql -c "SELECT pg_stat_reset_wait_event_timing_all()" >/dev/null
sql -h "$scratch/sampled" -c "SELECT pg_wait_sampling_reset_profile()" >/dev/null
sleep "$seconds"
clients="pid IN (SELECT pid FROM pg_stat_activity WHERE application_name = 'pgbench')"
sql -F ' ' -c "SELECT 'timed', wait_event_type || ':' || wait_event, total_time_ms
  FROM pg_stat_wait_event_timing WHERE $clients" >profiles
sql -F ' ' -h "$scratch/sampled" -c "SELECT 'sampled', event_type || ':' || event, count
  FROM pg_wait_sampling_profile WHERE $clients AND event IS NOT NULL" >>profiles

awk '{ amount[$1, $2] += $3; whole[$1] += $3; events[$2] }
  END {
    printf "%-28s %8s %8s\n", "event", "sampled", "timed"
    for (event in events) {
      sampled = 100 * amount["sampled", event] / whole["sampled"]
      timed = 100 * amount["timed", event] / whole["timed"]
      gap = sampled > timed ? sampled - timed : timed - sampled
      if (gap > widest) widest = gap
      if (sampled + timed >= 0.2) printf "%-28s %7.1f%% %7.1f%%\n", event, sampled, timed
    }
    printf "widest gap: %.1f points\n", widest
    exit widest > 3
  }' profiles
