#!/usr/bin/env bash
# `waitlab record`, and what `explain` makes of its file.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"

start_server main "shared_preload_libraries = pg_waitlab" "autovacuum = off" "fsync = off"
pgbench -i -q 2>/dev/null
sql -c 'CREATE DATABASE shop' -c 'CREATE ROLE alice LOGIN' \
  -c 'CREATE ROLE monitor LOGIN IN ROLE pg_read_all_stats'
sql -d shop -c 'CREATE TABLE stock AS SELECT 1 AS i' -c 'GRANT ALL ON stock TO alice'

capturing="SELECT capturing_backends > 0 FROM pg_stat_wait_event_totals_info"
await_no_capture() { await_sql "SELECT NOT ($capturing)"; }
# These probes are themselves recorded, so each adds a request.
start_recording() {
  waitlab record "host=$PGHOST" --time 600s --out file.gz "$@" >summary 2>&1 &
  recorder=$!
  await_sql "$capturing"
}
stop_recording() {
  kill -TERM "$recorder"
  wait "$recorder" || fail "record failed: $(cat summary)"
  expect_status 0 waitlab explain file.gz --format json "$@"
}
update() { PGAPPNAME=checkout sql -U alice -d shop -c "UPDATE stock SET i = $1" & }

echo "a pile-up beside pgbench, which began before the recording, in another database"
PGDATABASE=shop hold "UPDATE stock SET i = 2 /* 100% \"é\" */"
update 3
await_lock_waits 1 0.3
start_recording
update 4
pgbench -n -c 2 -t 100 -M prepared >/dev/null
await_lock_waits 2 0.3
stop_recording --over 250ms
expect_json ".blockers[0] | .pid == $holder and .application == \"holder\" and .database == \"shop\"
  and .sql == \"UPDATE stock SET i = 2 /* 100% \\\"é\\\" */;\"
  and [.blocked[].sql] == [\"UPDATE stock SET i = 3\", \"UPDATE stock SET i = 4\"]
  and all(.blocked[]; .user == \"alice\" and .application == \"checkout\"
          and .lock.relation == \"public.stock\" and .lock.unfinished)
  and .blocked[0].lock.duration_ns >= 6e8"
expect_json '[.stuck[].wait] == ["Client:ClientRead", "Lock:transactionid", "Lock:tuple"]'
expect_json '.requests >= 200 and any(.statements[]; .executions == 200 and (.sql | test("^UPDATE pgbench_b")))'
expect_json "(.recordings[0].started_at[:19] | strptime(\"%Y-%m-%d %H:%M:%S\") | mktime) - now | fabs < 600"
pids=$(jq -r '.stuck[] | "--pid=\(.pid)"' out)
# shellcheck disable=SC2086 # One word for each.
expect_status 0 waitlab import file.gz --check $pids
expect_text out "execute Lock:tuple"
expect_text out "wait Lock:transactionid"
expect_status 0 waitlab explain file.gz --over 250ms
expect_text out "on public.stock, held by pid $holder (holder, postgres@shop)"
[[ $(stat -c %a file.gz) == 600 ]] || fail "others may read the file"
await_no_capture

echo "once the lock is granted, the slow request names its blocker; --no-sql leaves out all SQL"
start_recording --no-sql
update 5
await_lock_waits 3 0.3
release
wait $!
stop_recording --over 250ms
expect_json '.stuck == [] and (.slowest[0] | .application == "checkout" and .sql == null
  and any(.waits[]; .lock.relation == "public.stock" and .lock.blocker.user == "alice"))'
! zgrep -q 'sql=' file.gz || fail "the file has SQL"
await_no_capture

# expect_all_counted COUNT: that many ran, besides the probes, and each is in the file or counted.
expect_all_counted() {
  local ran
  ran=$(grep -o '^[0-9,]*' summary | tr -d ,)
  ((ran >= $1 && ran <= $1 + 4)) || fail "$1 transactions ran, but: $(cat summary)"
  expect_json ".requests + .lost.requests == $ran"
}
echo 'SELECT pg_sleep(0);' >nap.sql

echo "a new connection for every transaction loses nothing"
start_recording
pgbench -n -C -c 2 -t 100 -f nap.sql >/dev/null
stop_recording
expect_all_counted 200
expect_json '.lost.records == 0 and any(.statements[]; .sql == "SELECT pg_sleep(0);" and .executions == 200)'

echo "with small rings and a reader that is held up, what is lost is counted"
echo "pg_waitlab.trace_ring_size = 8kB" >>main/postgresql.conf
"${as_server[@]}" pg_ctl restart -s -D main -l main.log
start_recording
kill -STOP "$recorder"
pgbench -n -C -c 2 -t 75 -f nap.sql >/dev/null
pgbench -n -t 250 -f nap.sql >/dev/null
kill -CONT "$recorder"
stop_recording
expect_all_counted 400
expect_json '.lost.requests > 0 and .lost.records > 0'

echo "one recording at a time; capture ends with a reader that is killed, or that stops reading"
start_recording
expect_refusal "is already recording" waitlab record "host=$PGHOST" --out second.gz
kill -KILL "$recorder"
await_no_capture
hold "SELECT count(*) FROM pg_waitlab_recording_begin(true, 1)"
await_no_capture
release

echo "it takes the right to capture, and shows SQL only to those whom pg_stat_activity does"
expect_refusal "permission denied" waitlab record "host=$PGHOST user=monitor" --out second.gz
sql -c 'GRANT SET ON PARAMETER pg_waitlab.capture TO alice' -c 'GRANT EXECUTE ON FUNCTION
  pg_waitlab_recording_begin, pg_waitlab_recording_read, pg_waitlab_recording_end TO alice'
PGUSER=alice waitlab record "host=$PGHOST" --time 600s --out file.gz >summary &
recorder=$!
await_sql "$capturing"
sql -c "SELECT pg_sleep(0.01), 'secret'" >/dev/null
sql -U alice -c "SELECT pg_sleep(0.01), 'mine'" >/dev/null
hold "SELECT 'secret'"
stop_recording
release
zgrep -q mine file.gz || fail "her own SQL is missing"
! zgrep -q secret file.gz || fail "she sees another role's SQL"
[[ ! -e second.gz ]] || fail "a refused recording left a file"

echo "a superuser needs no extension in the database, and a server's end leaves a readable file"
expect_refusal "CREATE EXTENSION" waitlab record "host=$PGHOST dbname=shop user=monitor" --out second.gz
PGDATABASE=shop waitlab record "host=$PGHOST" --time 600s --out file.gz >summary &
recorder=$!
await_sql "SELECT count(*) = 1 FROM pg_stat_activity WHERE query LIKE '%pg_temp.pg_waitlab_recording_rea_()'
  AND query NOT LIKE 'SELECT count%'"
"${as_server[@]}" pg_ctl stop -s -m immediate -D main
! wait "$recorder" || fail "it did not say that the recording was cut short"
expect_status 0 waitlab explain file.gz
expect_text out "The recording was cut short"
expect_refusal "$PGHOST" waitlab record "host=$PGHOST" --out second.gz
