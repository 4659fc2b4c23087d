#!/usr/bin/env bash
# What only a real server does, and the answer that its exported rings must give. Durations are
# checked from below only, since a busy machine stretches them.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"

start_server main "shared_preload_libraries = pg_waitlab" "shared_buffers = 1MB" "jit = off" \
  "maintenance_work_mem = 128MB" "min_parallel_index_scan_size = 0" "deadlock_timeout = 100ms" \
  "autovacuum = off" "fsync = off"
sql -c 'CREATE TABLE t AS SELECT 1 AS i'

traced() { PGAPPNAME=traced PGOPTIONS='-c pg_waitlab.capture=trace' "$@"; }
drive() { traced perl "$here/driver.pl" "$@"; }
await_exits() {
  await_sql "SELECT count(*) = 0 FROM pg_stat_activity WHERE pid <> pg_backend_pid()
    AND backend_type IN ('client backend', 'parallel worker', 'walsender')
    AND application_name <> 'holder'"
}
begin_case() {
  echo "$1"
  await_exits
  sql -c 'SELECT pg_stat_clear_orphaned_wait_event_rings()' >/dev/null
}
# answer COMMAND ARGUMENT...: exports every ring, and leaves the command's JSON in `out`.
answer() {
  sql -c '\copy (SELECT t.* FROM generate_series(0, 199) AS n, pg_get_wait_event_trace(n) AS t) TO trace.csv CSV HEADER'
  expect_status 0 waitlab "$1" trace.csv --format json "${@:2}"
}
# expect_named EVENT COUNT: so many charges of it, each to a statement with an id.
expect_named() {
  expect_json "[.charges[] | select(.wait_event == \"$1\")]
    | length == $2 and all(.statement_seq != null and .query_id != \"0\")"
}

begin_case "the workers of utility commands serve those commands"
sql -c 'CREATE TABLE big WITH (parallel_workers = 2) AS SELECT i, i AS j FROM generate_series(1, 100000) i'
# served COMMAND PATTERN: whether the trace of the command has such a record of a worker.
served() {
  sql -c 'UPDATE big SET j = j + 1 WHERE i % 20 = 0' \
    -c 'SELECT pg_stat_clear_orphaned_wait_event_rings()' >/dev/null
  traced sql -c 'SELECT 1' -c "$1" >/dev/null
  await_exits
  answer attribute
  # Each read of a worker at its job is charged to the leader, so to an account of another pid.
  reads=$(grep -c 'DataFileRead.*,\(worker\|execute\),' trace.csv)
  expect_json "([.charges[] | select(.wait_event == \"DataFileRead\" and .phase == \"execute\")
    | .calls] | add) == $reads and all(.charges[]; .bucket != \"<unattributed>\")"
  grep -q WorkerStart trace.csv && grep -q "$2" trace.csv
}
# On a busy machine the leader may do the whole job before a worker is up.
until_served() {
  for _ in {1..10}; do ! served "$@" || return 0; done
  fail "no worker ever took part in: $1"
}
until_served 'CREATE INDEX ON big (i)' ',IO,.*,worker,'
sql -c 'CREATE INDEX ON big (j)'
until_served 'VACUUM (PARALLEL 2) big' WorkerStart

begin_case "SQL on a replication connection is SQL"
traced sql 'dbname=postgres replication=database' -c IDENTIFY_SYSTEM \
  -c 'COPY (SELECT pg_sleep(0.02)) TO STDOUT' >/dev/null
answer attribute
expect_named PgSleep 1

begin_case "an Execute of a declared cursor is an execution"
drive 'Q BEGIN' 'Q DECLARE c CURSOR FOR SELECT pg_sleep(0.02)' send 'E c' S send 'Q COMMIT'
answer attribute
expect_json '[.charges[] | select(.wait_event == "PgSleep")]
  | length == 1 and .[0].phase == "execute" and .[0].total_ns >= 2e7'

begin_case "compute_query_id = auto gives ids, and off gives a hint"
sleeps=(-c 'SELECT pg_sleep(0.01)' -c "DO 'BEGIN PERFORM pg_sleep(0.02); END'")
traced sql "${sleeps[@]}" >/dev/null
answer attribute
expect_named PgSleep 2
expect_json '[.charges[] | select(.wait_event == "PgSleep").query_id] | unique | length == 2'
begin_case "(off)"
PGOPTIONS='-c compute_query_id=off -c pg_waitlab.capture=trace' sql "${sleeps[@]}" >/dev/null
answer attribute
expect_status 0 waitlab explain trace.csv
expect_text out compute_query_id

begin_case "a prepared statement that times out in its Bind is named"
drive 'P s SELECT * FROM t' 'B s' 'E' S "Q SET statement_timeout = '300ms'" send \
  '! touch prepared; until [ -e locked ]; do sleep 0.05; done' 'B s' 'E' S >error &
driver=$!
until [[ -e prepared ]]; do sleep 0.05; done
hold 'LOCK t'
touch locked
wait "$driver"
expect_text error "statement timeout"
release
answer attribute
# shellcheck disable=SC2016 # That is jq's variable.
expect_json '.executions[0].query_id as $id | $id != "0" and any(.statements[]; .query_id == $id
  and .name == "query " + $id and .failed and any(.waits[]; .wait == "Lock:relation" and .total_ns >= 2e8))'

begin_case "a wait before a request's first marker is part of the request"
hold 'LOCK t'
drive 'Q SELECT 1' 'Q SELECT * FROM t' &
await_lock_waits 1 0.3
release
wait $!
answer explain --over 250ms
expect_json '.dominant["Lock:relation"] == 1'
echo "and deadlock_timeout does not split it"
expect_json '.profile[] | select(.wait == "Lock:relation") | .calls == 1 and .total_ns >= 2.5e8'

begin_case "a statement that a FATAL error ends has failed"
for exchange in 'Q UPDATE t SET i = 3' 'P s UPDATE t SET i = 3|B s|E|S'; do
  IFS='|' read -ra messages <<<"$exchange"
  hold 'UPDATE t SET i = 2'
  drive 'Q SELECT 1' send "${messages[@]}" >error &
  await_lock_waits 1 0.2
  expect_sql t 'SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE NOT granted'
  answer explain --over 150ms
  expect_json '.aborted == 1 and .dominant["Lock:transactionid"] == 1'
  expect_json '.statements[0] | .failed and .executions == 1 and .query_id != "0" and .wait_ns >= 1.5e8'
  release
  begin_case "(extended protocol)"
done

begin_case "requests that are still stuck are reported, and once they end are not"
hold 'UPDATE t SET i = 2'
for _ in 1 2 3; do traced sql -c 'SELECT 1' -c 'UPDATE t SET i = 3' >/dev/null & done
await_lock_waits 3 0.6
answer explain --over 400ms
expect_json '.stuck | length == 3 and all(.age_ns >= 4e8 and .query_id != null and (.wait | test("^Lock:")))'
expect_status 0 waitlab explain trace.csv --over 400ms
expect_text out "3 requests are still stuck"
! grep -q "No request took" out || fail "it gives the all-clear"
mv trace.csv during.csv
release
await_exits
answer explain during.csv --over 400ms
expect_json '.stuck == [] and .dominant != {}'

begin_case "rings that were reused are not vouched for"
for _ in {1..10}; do traced sql -c 'SELECT pg_sleep(0.001)' >/dev/null; done
answer explain
expect_status 0 waitlab explain trace.csv
expect_text out "A ring that was reused or not exported leaves no sign"

echo "a wait that makes none of the wrapped calls is still in pg_stat_activity"
cc -shared -fPIC -I"$("$pg_config" --includedir-server)" -idirafter "$here/../../hooks/postgres/fallback" \
  -o own_wait.so "$here/own_wait.c"
chmod a+rx own_wait.so
sql -c "CREATE FUNCTION own_wait() RETURNS void AS 'own_wait' LANGUAGE c"
traced sql -c 'SELECT own_wait()' >/dev/null 2>&1 &
await_sql "SELECT bool_or(pg_cancel_backend(pid)) FROM pg_stat_activity
  WHERE query = 'SELECT own_wait()' AND wait_event = 'Extension'"

echo "shared_memory_size counts all that the extension maps"
mapped_kb=$(awk '/^[0-9a-f]+-/ { shared = $2 ~ /s$/ } shared && /^Size:/ { sum += $2 } END { print sum }' \
  "/proc/$(head -n 1 main/postmaster.pid)/smaps")
expect_sql t "SELECT $mapped_kb / 1024 BETWEEN setting::int - 8 AND least(setting::int + 8, 256)
  FROM pg_settings WHERE name = 'shared_memory_size'"

for order in pg_waitlab,pg_stat_statements pg_stat_statements,pg_waitlab; do
  echo "utility commands keep the server's ids with $order"
  ids() {
    traced sql -c "DO 'BEGIN PERFORM pg_sleep(0.005); END'" -c 'PREPARE p AS SELECT pg_sleep(0.005)' \
      -c 'EXECUTE p' -c "SELECT array_agg(query_id ORDER BY statement_seq), bool_and(query_id <> 0)
        FROM pg_wait_event_trace_by_statement(pg_waitlab_procnumber()) WHERE wait_event = 'PgSleep'" |
      tail -n 1
  }
  alone=${alone:-$(ids)}
  echo "shared_preload_libraries = '$order'" >>main/postgresql.conf
  "${as_server[@]}" pg_ctl restart -s -D main -l main.log
  [[ $(ids) == "$alone" && $alone == *,*'|t' ]] || fail "$(ids), where it has $alone alone"
done
