#!/usr/bin/env bash
# pg_waitlab's settings and SQL objects, on a server that also runs pg_stat_statements.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"

preload='pg_stat_statements, pg_waitlab'
[[ ! -e $("$pg_config" --pkglibdir)/pg_wait_sampling.so ]] || preload+=', pg_wait_sampling'
start_server main "shared_preload_libraries = '$preload'" 'pg_waitlab.max_tranches = 16' \
  'pg_waitlab.trace_ring_size = 8kB'
sql -c 'CREATE EXTENSION pg_stat_statements'
stats="SET pg_waitlab.capture = stats"
trace="SET pg_waitlab.capture = trace"
nap="SELECT pg_sleep(0.003)"
own_naps="FROM pg_stat_wait_event_timing WHERE pid = pg_backend_pid() AND wait_event = 'PgSleep'"

echo "capture is off until it is asked for"
expect_sql 'off|f|0' "$nap" "SELECT current_setting('pg_waitlab.capture'),
  pg_wait_event_tracing_hooks_installed(), (SELECT count(*) FROM pg_stat_wait_event_timing)"
expect_sql 0 "$trace" "$nap" "RESET pg_waitlab.capture" "SELECT count(*) $own_naps"
echo "turning it off keeps the trace, and adds nothing to it"
expect_sql 1 "$trace" "$nap" "RESET pg_waitlab.capture" "$nap" \
  "SELECT count(*) FROM pg_backend_wait_event_trace WHERE wait_event = 'PgSleep'"
expect_status 1 sql -c "ALTER SYSTEM SET pg_waitlab.trace_ring_size = '24kB'"
expect_text err "power of two"

echo "each wait is counted once, in the bucket of its duration"
expect_sql 't|t|t' "$stats" "$nap" "$nap" "SELECT total_time_ms >= 6,
  calls = (SELECT sum(n) FROM unnest(histogram) AS n), max_time_us >= avg_time_us $own_naps"
expect_sql t "$trace" "$nap" "$nap" "SELECT histogram = ARRAY(
    SELECT count(wait_event) FROM pg_wait_event_timing_histogram_buckets
    LEFT JOIN pg_backend_wait_event_trace ON wait_event = 'PgSleep'
      AND int8range(lower_ns, upper_ns) @> round(duration_us * 1000)::bigint
    GROUP BY bucket_idx ORDER BY bucket_idx) $own_naps"
expect_sql '0|0|1|0' "$stats" "$nap" "SELECT pg_stat_reset_wait_event_timing()" \
  "SELECT lwlock_overflow_count, flat_overflow_count, reset_count, (SELECT count(*) $own_naps)
   FROM pg_stat_wait_event_timing_overflow WHERE pid = pg_backend_pid()"
expect_sql '16|128' "SELECT max(capacity) FILTER (WHERE type = 'LWLock'),
  max(capacity) FILTER (WHERE type = 'IO') FROM pg_wait_event_tracing_capacity()"

echo "totals outlive their process, until they are reset"
total_naps="FROM pg_stat_wait_event_totals WHERE wait_event = 'PgSleep'"
expect_sql 0 "SELECT pg_stat_reset_wait_event_totals()" "SELECT count(*) $total_naps"
sql -c "$stats" -c "$nap" -c BEGIN -c ROLLBACK >/dev/null
expect_sql 't|1' "SELECT total_time_ms >= 3, (SELECT aborts FROM pg_stat_wait_event_totals_info)
  $total_naps"

echo "markers, also when an error unwinds, and a ring that wraps"
markers="SELECT string_agg(wait_event || depth, ' ' ORDER BY seq) FROM pg_backend_wait_event_trace
  WHERE wait_event_type = 'Query' AND wait_event NOT LIKE 'Idle%'"
expect_sql "UtilityEnd0 TxnCommit0 QueryStart0 UtilityStart0 QueryStart0 \
ExecStart0 UtilityEnd0 TxnCommit0 CommandComplete0 QueryStart0 ExecStart0" "$trace" \
  "DO 'BEGIN PERFORM 1 / (random() * 0); EXCEPTION WHEN OTHERS THEN END'" "$markers"
expect_sql '256|t' "$trace" "DO 'BEGIN FOR i IN 1..200 LOOP PERFORM 1; END LOOP; END'" \
  "SELECT count(*), min(seq) > 0 FROM pg_backend_wait_event_trace"

echo "another backend's wait shows everywhere, and its trace outlives it"
PGOPTIONS='-c pg_waitlab.capture=trace' start_sleeper postgres
slot=$(sql -c "SELECT procnumber FROM pg_stat_get_wait_event_timing_overflow($sleeper)")
if [[ $preload == *pg_wait_sampling ]]; then
  sql -c 'CREATE EXTENSION pg_wait_sampling'
  await_sql "SELECT count(*) > 0 FROM pg_wait_sampling_profile
    WHERE pid = $sleeper AND event = 'PgSleep'"
fi
nap_id=$(sql -c "SELECT DISTINCT queryid FROM pg_stat_statements WHERE query = 'SELECT pg_sleep(\$1)'")
for rule in exact reference; do
  expect_sql "$nap_id" "SELECT query_id FROM pg_wait_event_trace_by_statement($slot, '$rule')
    WHERE wait_event = 'PgSleep' ORDER BY statement_seq LIMIT 1"
done
sql -c "SELECT pg_stat_reset_wait_event_timing($sleeper), pg_cancel_backend($sleeper)" >/dev/null
await_sql "SELECT reset_count = 1 FROM pg_stat_get_wait_event_timing_overflow($sleeper)"
expect_sql t "SELECT pg_terminate_backend($sleeper, 60000)"
expect_sql "$sleeper" "SELECT DISTINCT owner_pid FROM pg_get_wait_event_trace($slot)"

echo "waitlab reads a copied trace, and both attribute it alike"
sql -c "\\copy (SELECT * FROM pg_get_wait_event_trace($slot)) TO trace.csv CSV HEADER"
for rule in exact reference; do
  waitlab attribute trace.csv --rule "$rule" --format csv | tail -n +2 | cut -d, -f2- >from_file
  expect_text from_file PgSleep
  sql -F, -c "SELECT bucket, statement_seq, query_id, phase, wait_event_type, wait_event, calls,
    trim_scale(round(total_time_us::numeric, 3)) FROM pg_wait_event_trace_by_statement($slot, '$rule')" |
    diff from_file - || fail "the $rule rule's totals differ"
done
expect_sql t "SELECT pg_stat_clear_orphaned_wait_event_rings() > 0"
expect_sql 0 "SELECT count(*) FROM unnest(ARRAY[$slot, -1, 1000000]) n, pg_get_wait_event_trace(n)"

echo "processes that run no SQL record after a reload, and from their start after a crash"
sql -c "ALTER SYSTEM SET pg_waitlab.capture = trace" -c "SELECT pg_reload_conf()" >/dev/null
checkpointer_records="SELECT count(*) > 0 FROM pg_stat_wait_event_timing AS timing,
  pg_get_wait_event_trace(procnumber) AS trace
  WHERE backend_type = 'checkpointer' AND owner_pid = pid AND scope = 'background'"
await_sql "SELECT count(*) = 1 FROM pg_stat_wait_event_timing_overflow
  WHERE backend_type = 'checkpointer'"
expect_sql t CHECKPOINT "$checkpointer_records"
incarnation=$(sql -c "SELECT incarnation FROM pg_stat_wait_event_totals_info")
start_sleeper postgres
kill -KILL "$sleeper"
await_sql "SELECT incarnation <> $incarnation FROM pg_stat_wait_event_totals_info"
expect_sql t CHECKPOINT "$checkpointer_records"

echo "it refuses to load late"
sql -c "ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements"
"${as_server[@]}" pg_ctl restart -s -D main -l main.log
expect_status 1 sql -c "LOAD 'pg_waitlab'"
expect_text err "must be loaded by shared_preload_libraries"
