#!/usr/bin/env bash
# Installs pg_waitlab into a copy of the server, and uses it as the manual says. A server finds its
# folders from where its program is, so the real ones are left alone.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"

root=$scratch/root
for option in --sharedir --pkglibdir; do
  folder=$("$pg_config" "$option")
  mkdir -p "$root$folder"
  cp -Rsn "$folder/." "$root$folder"
done
# An installed pg_waitlab would be overwritten through its link.
find "$root" -name 'pg_waitlab*' -delete
programs=$("$pg_config" --bindir)
mkdir -p "$root$programs"
cp "$programs"/{postgres,initdb,pg_ctl} "$root$programs"
DESTDIR=$root cmake --install "$modules/../.." --component "pg_waitlab_$major" >/dev/null
chmod -R a+rX "$root"
PATH=$root$programs:$PATH

settings=("dynamic_library_path = '$root$("$pg_config" --pkglibdir)'")
# conda-forge's build keeps to the folders that it was unpacked into.
((major < 18)) || settings+=("extension_control_path = '$root$("$pg_config" --sharedir)'")
start_server main "${settings[@]}"
((major >= 18)) || [[ $(sql -c "SELECT setting FROM pg_config WHERE name = 'SHAREDIR'") == "$root"* ]] ||
  skip "this server reads extensions only from its own folder"
expect_status 1 sql -c 'CREATE EXTENSION pg_waitlab'
expect_text err "must be loaded by shared_preload_libraries"

echo "shared_preload_libraries = pg_waitlab" >>main/postgresql.conf
"${as_server[@]}" pg_ctl restart -s -D main -l main.log
expect_sql 'execute|t' 'CREATE EXTENSION pg_waitlab' 'SET pg_waitlab.capture = trace' \
  'SELECT pg_sleep(0.002)' "SELECT phase, calls >= 1 AND total_time_us >= 2000
   FROM pg_wait_event_trace_by_statement(pg_waitlab_procnumber()) WHERE wait_event = 'PgSleep'"

echo "an update keeps what depends on the first version's objects"
expect_sql '0.2|32|1' 'DROP EXTENSION pg_waitlab' "CREATE EXTENSION pg_waitlab VERSION '0.1'" \
  'CREATE VIEW mine AS SELECT label, commits, incarnation
   FROM pg_wait_event_timing_histogram_buckets, pg_stat_wait_event_totals_info' \
  'ALTER EXTENSION pg_waitlab UPDATE' "SELECT extversion, (SELECT count(*) FROM mine),
   pg_wait_event_snapshot() -> 'schema_version' FROM pg_extension WHERE extname = 'pg_waitlab'"
expect_sql 1 'DROP VIEW mine' 'DROP EXTENSION pg_waitlab' 'CREATE SCHEMA "my tools"' \
  'CREATE EXTENSION pg_waitlab SCHEMA "my tools"' \
  "SELECT \"my tools\".pg_wait_event_snapshot() -> 'schema_version'"
expect_sql 0 'DROP EXTENSION pg_waitlab' "SELECT count(*) FROM pg_proc WHERE probin = 'pg_waitlab'"
