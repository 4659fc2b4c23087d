#!/usr/bin/env bash
# What version 0.2 adds in SQL: snapshots, the rule over an array, and I/O histograms.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"

settings=("shared_preload_libraries = pg_waitlab" "shared_buffers = 2MB" "autovacuum = off"
  "track_io_timing = on" "track_wal_io_timing = on" "jit = off")
start_server main "${settings[@]}"
expect_error() {
  expect_status 1 sql -c "$2"
  expect_text err "$1"
}

echo "a difference has what happened between two snapshots"
sql -c 'CREATE TABLE snapshots AS SELECT 1 AS n, pg_wait_event_snapshot() AS it'
# Without the pause, the backend may never have to wait for its client.
PGOPTIONS='-c pg_waitlab.capture=stats' sql -c 'SELECT pg_sleep(0.01)' -c '\! sleep 0.3' \
  -c 'SELECT pg_sleep(0.01)' >/dev/null
await_sql "SELECT capturing_backends = 0 FROM pg_stat_wait_event_totals_info"
sql -c 'INSERT INTO snapshots SELECT 2, pg_wait_event_snapshot()'
a='(SELECT it FROM snapshots WHERE n = 1)'
b='(SELECT it FROM snapshots WHERE n = 2)'
# One more transaction is that of the session's start.
expect_sql 't|t|3|t' "SELECT waits >= 2 AND wait_time_ms >= 20, interval_s > 0.02, xacts,
  ms_per_xact = wait_time_ms / 3 FROM pg_wait_event_diff($a, $b) WHERE wait_event = 'PgSleep'"
expect_sql 0 "SELECT count(*) FROM pg_wait_event_diff($a, $b) WHERE wait_event = 'ClientRead'"
expect_sql 1 "SELECT count(*) FROM pg_wait_event_diff($a, $b, true) WHERE wait_event = 'ClientRead'"
expect_sql t "SET pg_waitlab.capture = stats" "SET client_min_messages = warning" \
  "SELECT wait_time_ms >= 1000 FROM pg_wait_event_report(1) WHERE wait_event = 'PgSleep'"
expect_error "began before" "SELECT * FROM pg_wait_event_diff($b, $a)"
expect_error "not a result of" "SELECT * FROM pg_wait_event_diff('{}', NULL)"
expect_error "incarnations" "SELECT * FROM pg_wait_event_diff($a, $b || '{\"incarnation\": \"1\"}')"
expect_error "damaged" "SELECT * FROM pg_wait_event_diff($a, $b || '{\"events\": [{}]}')"
sql -c 'SELECT pg_stat_reset_wait_event_totals()' >/dev/null
expect_error "were reset" "SELECT * FROM pg_wait_event_diff($b, pg_wait_event_snapshot())"
expect_sql '1|t|0|2' "SELECT reset_generation, stats_reset >= reset_scan_start, invalid_ledgers,
  (SELECT count(*) FROM pg_stat_get_wait_event_totals()) FROM pg_stat_wait_event_totals_info"
expect_sql '<1us 1-2us 512us-1ms 1-2ms 512ms-1s 512s-1024s >=1024s' \
  "SELECT string_agg(short_label, ' ') FROM pg_wait_event_timing_histogram_buckets
   WHERE bucket_idx IN (0, 1, 10, 11, 20, 30, 31)"

echo "the rule over an array gives the reference patch's own answers"
zcat "$corpus/traces/vectors.csv.gz" >vectors.csv
zcat "$corpus/traces/vectors.expected.csv.gz" >expected.csv
expect_sql '0|t' "CREATE TABLE vectors (owner_pid int, seq int8, timestamp_ns int8, type text,
    event text, duration_us float8, query_id int8, depth int)" \
  "CREATE TABLE ours AS SELECT owner_pid, t.* FROM vectors, pg_wait_event_trace_attribute('{}') AS t" \
  "CREATE TABLE theirs (LIKE ours)" "\\copy vectors FROM vectors.csv CSV HEADER" \
  "\\copy theirs FROM expected.csv CSV HEADER" \
  "INSERT INTO ours SELECT owner_pid, (pg_wait_event_trace_attribute(array_agg(
     (seq, type, event, duration_us, query_id, depth)::pg_wait_event_trace_record ORDER BY seq DESC))).*
   FROM vectors GROUP BY 1" \
  "UPDATE ours SET total_time_us = round(total_time_us::numeric, 3)" \
  "UPDATE theirs SET total_time_us = round(total_time_us::numeric, 3)" \
  "SELECT count(*), (SELECT count(*) > 1000 FROM ours)
   FROM ((TABLE ours EXCEPT ALL TABLE theirs) UNION ALL (TABLE theirs EXCEPT ALL TABLE ours)) AS t"
expect_error "two records have seq 1" \
  "SELECT pg_wait_event_trace_attribute('{\"(1,IO,x,1,0,0)\", \"(1,IO,x,1,0,0)\"}')"
expect_error "is not between" "SELECT pg_wait_event_trace_attribute('{\"(1,IO,x,NaN,0,0)\"}')"
expect_sql 1 "SET pg_waitlab.capture = trace" \
  "SELECT count(*) FROM pg_get_backend_wait_event_trace() WHERE wait_event = 'UtilityEnd'"

if ((major < 18)); then
  expect_error "keeps no I/O histograms" "TABLE pg_stat_io_histogram"
  exit
fi
echo "the I/O histograms count what pg_stat_io does, in every object and context"
pgbench -i -q 2>/dev/null
pgbench -n -c 2 -t 50 >/dev/null
sql -c 'SET temp_buffers = 100' -c 'CREATE TEMP TABLE copy AS TABLE pgbench_accounts' \
  -c 'SELECT count(*) FROM copy' -c VACUUM -c CHECKPOINT >/dev/null
both="FROM (SELECT backend_type, object, context, io_type, sum(bucket_count) AS timed
            FROM pg_stat_io_histogram GROUP BY 1, 2, 3, 4) AS histograms
  JOIN pg_waitlab_io_cells() USING (backend_type, object, context, io_type)
  FULL JOIN (SELECT backend_type, object, context, io_type, counted FROM pg_stat_io, LATERAL (VALUES
      ('read', reads), ('write', writes), ('extend', extends), ('fsync', fsyncs), ('writeback', writebacks))
      AS t(io_type, counted)) AS server USING (backend_type, object, context, io_type)
  WHERE backend_type <> 'standalone backend'"
# A writeback is timed once for many operations, and a read again if its result must be awaited.
agree="SELECT bool_and(coalesce(operations, 0) = coalesce(counted, 0) AND CASE io_type
  WHEN 'writeback' THEN timed <= counted WHEN 'read' THEN timed >= counted ELSE timed = counted
  END IS NOT FALSE) $both"
# Processes report at their own pace, and the first run of the query reads the catalogs.
for ((try = 0; ; ++try)); do
  [[ $(sql -c "$agree" -c 'SELECT pg_stat_force_next_flush()' -c "$agree" | tail -n 1) != t ]] || break
  ((try < 100)) || fail "they differ: $(sql -c "SELECT * $both AND counted > 0")"
  sleep 0.3
done
expect_sql 't|3|5' "SELECT count(*) >= 12, count(DISTINCT object), count(DISTINCT context) $both AND counted > 0"
sql -F ' ' -c "SELECT 'compared', sum(counted), 'operations in', count(*), 'cells' $both AND counted > 0"
expect_sql '16|[0,8)|[131072,)' "SELECT count(*), (array_agg(it))[1], (array_agg(it))[16]
  FROM (SELECT DISTINCT bucket_latency_us AS it FROM pg_stat_io_histogram ORDER BY 1) AS t"
expect_sql 0 "SELECT pg_stat_reset_io_histogram()" \
  "SELECT sum(bucket_count) FROM pg_stat_io_histogram WHERE object = 'temp relation'"
