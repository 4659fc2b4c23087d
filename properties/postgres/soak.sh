#!/usr/bin/env bash
# Usage: soak.sh WAITLAB PG_CONFIG [SECONDS]
#
# pgbench in simple, prepared and pipeline modes, while readers poll and others reset, change
# levels, cancel, terminate and reconnect. Rings are small, so that writers overtake readers.
# A standby follows, and `waitlab record` is attached to both for the second half. The two servers
# load pg_waitlab and pg_stat_statements in opposite orders; SWAP=1 swaps them.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"
seconds=${3:-4}

orders=('pg_waitlab, pg_stat_statements' 'pg_stat_statements, pg_waitlab')
start_server main "shared_preload_libraries = '${orders[${SWAP:-0}]}'" \
  "pg_waitlab.capture = trace" \
  "pg_waitlab.trace_ring_size = 8kB" "compute_query_id = on" "restart_after_crash = off" \
  "max_connections = 20" "shared_buffers = 2MB" "jit = off"
pgbench -i -q 2>/dev/null
sql -f "$here/soak_checks.sql"
"${as_server[@]}" pg_basebackup --no-sync --checkpoint=fast --write-recovery-conf -D standby 2>/dev/null
rm standby/.s.PGSQL.*
printf '%s\n' "unix_socket_directories = '$scratch/standby'" \
  "shared_preload_libraries = '${orders[1 - ${SWAP:-0}]}'" >>standby/postgresql.conf
"${as_server[@]}" pg_ctl start -s -D standby -l standby.log

script() {
  printf '%s\n' "${@:2}" >"$1.sql"
}
script pipeline '\set aid random(1, 100000)' '\startpipeline' \
  'UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid;' \
  'SELECT abalance FROM pgbench_accounts WHERE aid = :aid;' '\endpipeline'
script sleep 'SELECT pg_sleep(0.001) WHERE pg_backend_pid() % 2 = 0;'
script levels '\set level random(1, 4)' \
  "SELECT set_config('pg_waitlab.capture', (ARRAY['off', 'stats', 'trace', 'trace'])[:level], false);"
script read 'CALL check_traces();' 'CALL check_statistics();' \
  "SELECT count(*) FROM pg_stat_wait_event_timing_overflow,
     unnest(ARRAY['exact', 'reference']) rule, pg_wait_event_trace_by_statement(procnumber, rule);"
script disturb \
  "SELECT pg_stat_reset_wait_event_timing(pid) FROM pg_stat_activity WHERE random() < 0.2;" \
  "SELECT pg_stat_reset_wait_event_timing_all(), pg_stat_reset_wait_event_totals(),
     pg_stat_clear_orphaned_wait_event_rings() WHERE random() < 0.2;" \
  "SELECT CASE WHEN random() < 0.7 THEN pg_cancel_backend(pid) ELSE pg_terminate_backend(pid) END
     FROM pg_stat_activity WHERE application_name = 'victim' AND random() < 0.3;"
script reload '\set level random(1, 4)' '\if :level = 1' \
  'ALTER SYSTEM SET pg_waitlab.capture = stats;' '\else' 'ALTER SYSTEM RESET pg_waitlab.capture;' \
  '\endif' 'SELECT pg_reload_conf();'

declare -A loads
load() {
  PGOPTIONS='-c client_min_messages=error' pgbench -n -T "$seconds" "${@:2}" >"$1.out" 2>&1 &
  loads[$1]=$!
}
load simple -c 2 -M simple
load prepared -c 2 -M prepared
load pipeline -c 2 -M prepared -f pipeline.sql
load churn -c 2 -C -f sleep.sql
load levels -c 2 -f levels.sql -f sleep.sql
load readers -c 2 -f read.sql
load disturber -R 20 -f disturb.sql
load reloader -R 2 -f reload.sql
load standby -h "$scratch/standby" -S -R 200 --max-tries=10

# During a recording every process traces, so the first half is left to the changes of level.
for server in main standby; do
  {
    sleep $((seconds / 2))
    waitlab record "host=$scratch/$server" --time $((seconds - seconds / 2))s --out "$server.gz"
  } >"$server.recorder.out" 2>&1 &
  loads[$server.recorder]=$!
done

# pgbench gives up on a client that is cancelled, so the victims are started again and again.
end=$((SECONDS + seconds))
while ((SECONDS < end)); do
  PGAPPNAME=victim pgbench -n -T 1 -c 2 -M extended -b tpcb-like -f sleep.sql >/dev/null 2>&1 || true
done

for name in "${!loads[@]}"; do
  wait "${loads[$name]}" || fail "$name: $(tail -n 5 "$name.out"; tail -n 5 main.log)"
  echo "$name: $(grep -m 1 -o 'processed: [0-9]*\|.* ran\..*' "$name.out")"
done
! grep -E 'PANIC|TRAP|terminated by signal|exited with exit code [2-9]' main.log standby.log || fail "a crash"
for server in main standby; do
  expect_status 0 waitlab explain "$server.gz" --format json
  expect_json '.requests > 0 and .lost.requests != null'
done
expect_json 'any(.background[]; .backend_type == "walreceiver" or .backend_type == "startup")'
echo "cancelled or terminated: $(grep -c 'due to \(user request\|administrator\)' main.log)"
sql -F ' ' -c "SELECT 'checked', sum(row_count), what, 'with', sum(sleep_count), 'sleeps'
  FROM checked GROUP BY what"
expect_sql 2 "SELECT count(DISTINCT what) FROM checked WHERE sleep_count > 0"
"${as_server[@]}" pg_ctl stop -s -D main
