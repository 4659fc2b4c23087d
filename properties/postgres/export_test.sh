#!/usr/bin/env bash
# `waitlab export`: reproducers run with no waitlab command, and the server shows each wrong charge.
# With a third argument `all`, every ambiguity is run, and not only a sample.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"

export PG_TEST_TIMEOUT_DEFAULT=60
start_server main "shared_preload_libraries = 'pg_waitlab'" "pg_waitlab.trace_ring_size = 8kB" \
  "wal_buffers = 32kB"

# load FOLDER: into an empty schema.
load() {
  sql -c 'SET client_min_messages = warning' -c 'DROP SCHEMA IF EXISTS postgres CASCADE' \
    -c 'CREATE SCHEMA postgres' -f "$1/schema.sql"
}

# show NAME FILE: the reference rule makes each wrong charge. The exact rule makes none of them, so
# each wait did come at the stage that was stated.
show() {
  waitlab export "$2" --out "$1" >/dev/null
  load "$1"
  expect_status 0 perl "$1/client.pl"
  sed "s/^/$1: /" out
  [[ $(grep -c '^expect reference .* 0ns' "$2") != 2 ]] || return 0
  expect_text out "wrong charge: "
  sed "s/, 'reference'/, 'exact'/" "$1/client.pl" >exact.pl
  expect_status 1 perl exact.pl
  ! grep "wrong charge: " out || fail "the exact rule agrees in $1"
}

names=(a02-cleanup-after-commit a04-pipelined-parse a05-late-commit-fails a06-interrupt-before-sync
  a15-parallel-workers broken-copy client-wait-before-marker late-portal-shutdown)
[[ ${3-} != all ]] || mapfile -t names < <(basename -s .scn "$corpus"/ambiguities/*.scn)
for name in "${names[@]}"; do
  show "$name" "$corpus/ambiguities/$name.scn"
done

echo "a charge that the server does not make is not reported"
load a04-pipelined-parse
sed -i 's/account => .debit./account => q{lookup}/' a04-pipelined-parse/client.pl
expect_status 1 perl a04-pipelined-parse/client.pl
expect_text out "NOT SHOWN: "

echo "nor is a sleep that only ran late"
waitlab export "$corpus/ambiguities/a04-pipelined-parse.scn" --out late >/dev/null
sed -i "s/pg_sleep(0.012)/pg_sleep(0.03)/; s/, 'reference'/, 'exact'/" late/client.pl
expect_status 1 perl late/client.pl
expect_text out "NOT SHOWN: "

echo "a statement that loses its own wait and gains another's is not blamed under a right rule"
cat >shifted.scn <<'END'
statement first select
  parse IO:DataFileRead 4ms
statement second select
  parse IO:DataFileRead 4ms
statement third select
  parse IO:DataFileRead 4ms
client app
  query first second third
END
show shifted shifted.scn

echo "real SQL stays as it is written"
cat >real.scn <<'END'
setup
  sql CREATE TABLE t (word text) -- Not a statement's end;
client a
  sql INSERT INTO t VALUES ($$it's \ @ARGV $x$$)
  prepared INSERT INTO t VALUES ('b')
  reconnect
  prepared INSERT INTO t VALUES ('c')
  sync
check SELECT string_agg(word, ' ' ORDER BY word) FROM t
END
waitlab export real.scn --out real >/dev/null
load real
expect_status 1 perl real/client.pl
expect_text out "  c it's \\ @ARGV \$x"
