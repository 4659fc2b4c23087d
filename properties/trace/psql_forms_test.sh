#!/bin/bash
# Whatever a real psql or COPY writes gives the clean result, or a message that names the setting.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/../postgres/clusters.sh"
export PGCLIENTENCODING=UTF8

start_server main "shared_preload_libraries = 'pg_waitlab'" 'compute_query_id = on' 'fsync = off'
sql >/dev/null <<'SQL'
SET pg_waitlab.capture = trace;
BEGIN;
SELECT pg_sleep(0.0021);
COMMIT;
CREATE TABLE of_function AS SELECT * FROM pg_get_wait_event_trace(pg_waitlab_procnumber());
CREATE TABLE of_view AS SELECT * FROM pg_backend_wait_event_trace;
CREATE TABLE of_poll AS SELECT owner_pid AS pid, 'my app' AS application_name, * FROM of_function;
CREATE TABLE by_statement AS SELECT * FROM pg_wait_event_trace_by_statement(pg_waitlab_procnumber());
SQL

# check_export SETTING: `exported` gives the clean result if SETTING is -, or else a message with it.
check_export() {
  if [[ $1 == - ]]; then
    expect_status 0 waitlab attribute --format csv exported
    cmp -s clean out || fail "another result for $table with $options $header"
  else
    expect_refusal "$1" waitlab attribute exported
  fi
}

for table in of_function of_view of_poll; do
  psql -X --csv -c "TABLE $table" | waitlab attribute --format csv - >clean
  expect_text clean PgSleep
  while read -r setting options; do
    for header in -Ptuples_only=off -Ptuples_only=on; do
      # shellcheck disable=SC2086 # Each word is an option.
      psql -X $options $header -c '\timing on' -c "TABLE $table" -c 'RESET work_mem' >exported
      check_export "$setting"
    done
  done <<'FORMS'
- --csv
- --csv -Pcsv_fieldsep=|
- --csv -Pnull=NULL
- -A
- -A -Pnull=¤ -Pfooter=off
- -Pnull=(null) -Ptitle=Rings
- -Pborder=2
- -Plinestyle=unicode
- -Plinestyle=unicode -Pborder=2 -Punicode_column_linestyle=double
- -Pformat=wrapped -Pcolumns=500
- -vFETCH_COUNT=3
null --csv -Pnull=-1
border -Pborder=0
fieldsep -A -F~
fieldsep_zero -A -z
recordsep -A -R;
numericlocale -Pnumericlocale=on
expanded -x
expanded -x --csv
expanded -x -Plinestyle=unicode -Pborder=2
html -H
asciidoc -Pformat=asciidoc
latex -Pformat=latex
troff-ms -Pformat=troff-ms
FORMS
  while read -r setting options; do
    header=''
    psql -X -c '\timing on' -c "COPY $table TO STDOUT ($options)" >exported
    check_export "$setting"
  done <<'FORMS'
- FORMAT text
- FORMAT text, HEADER
- FORMAT text, DELIMITER '|', NULL 'nothing'
- FORMAT csv
- FORMAT csv, HEADER, FORCE_QUOTE *
QUOTE FORMAT csv, FORCE_QUOTE *, QUOTE ''''
DELIMITER FORMAT text, DELIMITER ' '
FORMS
  psql -X -q -c "COPY $table TO STDOUT (FORMAT binary)" >exported
  check_export 'FORMAT binary'
done

psql -X -c 'SELECT of_function FROM of_function' >exported
check_export 'SELECT * FROM'
for header in -Ptuples_only=off -Ptuples_only=on; do
  psql -X --csv $header -c 'TABLE by_statement' >exported
  check_export 'attribution totals'
done
psql -X -c 'TABLE pg_stat_io_histogram LIMIT 0' >exported # Before 18 it cannot be read.
check_export 'this looks like pg_stat_io_histogram,'
psql -X --csv -c 'SELECT * FROM pg_wait_event_report(1)' >exported
check_export 'this looks like pg_wait_event_report(),'
for view in pg_stat_wait_event_{timing,timing_overflow,totals,totals_info} \
  pg_wait_event_timing_histogram_buckets; do
  psql -X -c "TABLE $view" >exported
  check_export "this looks like $view,"
done
