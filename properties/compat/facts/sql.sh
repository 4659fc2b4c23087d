#!/usr/bin/env bash
# The SQL objects and settings, and `conform`'s JSON, which also needs a server.
release=$3
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/../../postgres/clusters.sh"

start_server main "shared_preload_libraries = pg_waitlab" "pg_waitlab.capture = trace"
sql <<'SQL'
SELECT format('function %s(%s) returns %s, for %s', proname, pg_get_function_arguments(oid),
              pg_get_function_result(oid), proacl)
FROM pg_proc WHERE pronamespace = 'public'::regnamespace;
SELECT format('view %s, for %s: column %s is %s %s', relname, (aclexplode(relacl)).grantee::regrole,
              attnum, attname, atttypid::regtype)
FROM pg_class JOIN pg_attribute ON attrelid = oid WHERE relnamespace = 'public'::regnamespace;
SELECT format('setting %s is a %s %s', name, context, vartype), unit, unnest(coalesce(enumvals, '{""}'))
FROM pg_settings WHERE name LIKE 'pg_waitlab.%';
SQL

# A database keeps the release's objects until someone updates them, but gets the new library at once.
sql -c 'CREATE DATABASE released'
sql -d released -f "$release/extension.sql"
for database in postgres released; do
  for source in pg_stat_wait_event_{timing,timing_overflow,totals,totals_info} \
    pg_wait_event_timing_histogram_buckets pg_backend_wait_event_trace \
    pg_wait_event_tracing_{capacity,hooks_installed}'()' \
    "pg_wait_event_trace_by_statement(pg_waitlab_procnumber()"{,", 'reference'"}')' \
    pg_stat_reset_wait_event_{timing,timing_all,totals}'()' 'pg_stat_clear_orphaned_wait_event_rings()'; do
    sql -d "$database" -c "DO 'BEGIN PERFORM pg_sleep(0.001); END'" \
      -c "SELECT DISTINCT \$\$$database: $source has rows\$\$ FROM $source"
  done
done

tar -xzf "$release/scenarios.tar.gz"
waitlab conform --pg-config "$pg_config" scenarios/ambiguities/a04-pipelined-parse.scn \
  scenarios/search/ring.scn --format json |
  jq -r 'paths(scalars != null) | "conform " + (map(if type == "number" then "[]" else ".\(.)" end) | add)'
