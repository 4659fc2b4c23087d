#!/usr/bin/env bash
# Who may read and reset what.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"

start_server main "shared_preload_libraries = pg_waitlab" "pg_waitlab.capture = trace"
sql <<'SQL'
CREATE ROLE alice LOGIN;
CREATE ROLE bob LOGIN;
CREATE ROLE monitor LOGIN IN ROLE pg_read_all_stats;
CREATE ROLE operator LOGIN IN ROLE pg_signal_backend;
GRANT EXECUTE ON FUNCTION pg_stat_reset_wait_event_timing_all, pg_stat_reset_wait_event_totals,
  pg_stat_reset_io_histogram,  pg_stat_clear_orphaned_wait_event_rings TO operator;
SQL
start_sleeper postgres
superusers=$sleeper
start_sleeper alice
alices=$sleeper

expect_denial() {
  expect_status 1 sql -U "$1" -c "$2"
  expect_text err "permission denied"
}

echo "only pg_read_all_stats reads the views and the traces"
for source in pg_stat_wait_event_{timing,timing_overflow,totals,totals_info} \
  pg_backend_wait_event_trace pg_waitlab_slot_{totals,transactions}'()' \
  {pg_stat_get_wait_event_totals{,_info},pg_wait_event_snapshot,pg_get_backend_wait_event_trace}'()' \
  'generate_series(0, 200) n, '{pg_get_wait_event_trace,pg_wait_event_trace_by_statement}'(n)'; do
  expect_denial bob "SELECT * FROM $source"
  PGUSER=monitor expect_sql t "SELECT count(*) > 0 FROM $source"
done

echo "the public functions show a role its own processes and no others"
for function in pg_stat_get_wait_event_timing{,_overflow}; do
  PGUSER=bob expect_sql 0 "SELECT count(*) FROM $function($alices)"
  PGUSER=bob expect_sql t "SELECT pg_sleep(0.001)" \
    "SELECT bool_and(usename IS NOT DISTINCT FROM 'bob')
     FROM $function(NULL) JOIN pg_stat_activity USING (pid)"
  PGUSER=alice expect_sql t "SELECT count(*) > 0 FROM $function($alices)"
done
PGUSER=bob expect_sql 32 "SELECT count(*) FROM pg_wait_event_timing_histogram_buckets"

echo "refused resets change nothing"
expect_denial bob "SET pg_waitlab.capture = off"
expect_denial bob "SELECT pg_stat_reset_wait_event_timing($alices)"
expect_denial monitor "SELECT pg_stat_reset_wait_event_timing($alices)"
expect_denial operator "SELECT pg_stat_reset_wait_event_timing($superusers)"
for function in pg_stat_reset_{wait_event_{timing_all,totals},io_histogram} \
  pg_stat_clear_orphaned_wait_event_rings; do
  expect_denial bob "SELECT $function()"
  expect_denial operator "SELECT $function()"
done
checkpointer=$(sql -c "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
expect_status 0 sql -U operator -c "SELECT pg_stat_reset_wait_event_timing($checkpointer)"
expect_text err "is not a PostgreSQL backend process"
# A process obeys a reset when it next counts a wait, which ending its sleep makes it do.
for pid in "$alices" "$superusers"; do
  naps="FROM pg_stat_get_wait_event_timing($pid) WHERE wait_event = 'PgSleep'"
  before=$(sql -c "SELECT calls $naps")
  expect_sql t "SELECT pg_cancel_backend($pid)"
  await_sql "SELECT calls > $before $naps"
  expect_sql 0 "SELECT reset_count FROM pg_stat_get_wait_event_timing_overflow($pid)"
done

echo "the target's role and pg_signal_backend may reset it"
for role in alice operator; do
  expect_status 0 sql -U "$role" -c "SELECT pg_stat_reset_wait_event_timing($alices)"
done
# A reload wakes it without ending its sleep.
await_sql "SELECT pg_reload_conf() AND reset_count > 0
  FROM pg_stat_get_wait_event_timing_overflow($alices)"
