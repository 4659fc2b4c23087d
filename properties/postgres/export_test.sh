#!/usr/bin/env bash
# `waitlab export`: reproducers run with no waitlab command, and the server shows each wrong charge.
# With a third argument `all`, every ambiguity that can be exported is run, and not only a sample.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"

start_server main "shared_preload_libraries = 'pg_waitlab'" "pg_waitlab.trace_ring_size = 8kB"

# load FOLDER: into an empty schema.
load() {
  sql -c 'SET client_min_messages = warning' -c 'DROP SCHEMA IF EXISTS postgres CASCADE' \
    -c 'CREATE SCHEMA postgres' -f "$1/schema.sql"
}

names=(a04-pipelined-parse a05-late-commit-fails a15-parallel-workers error-under-savepoint)
[[ ${3-} != all ]] || mapfile -t names < <(basename -s .scn "$corpus"/ambiguities/*.scn)
for name in "${names[@]}"; do
  if ! waitlab export "$corpus/ambiguities/$name.scn" --out "$name" >/dev/null; then
    [[ ${3-} == all ]] || fail "$name cannot be exported"
    continue
  fi
  load "$name"
  expect_status 0 perl "$name/client.pl"
  if [[ $(grep -c '^expect reference .* 0ns' "$corpus/ambiguities/$name.scn") != 2 ]]; then
    expect_text out "wrong charge: "
  fi
  sed "s/^/$name: /" out
done

echo "a charge that the server does not make is not reported"
load a04-pipelined-parse
sed -i 's/account => .debit./account => q{lookup}/' a04-pipelined-parse/client.pl
expect_status 1 perl a04-pipelined-parse/client.pl
expect_text out "NOT SHOWN: "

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
