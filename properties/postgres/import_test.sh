#!/usr/bin/env bash
# What real drivers did, imported, is again what a real server does.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"

for name in driver-{pgjdbc,psycopg,libpq-pipeline} patch-pipeline; do
  waitlab import "$corpus/traces/$name.csv.gz" >"$name.scn"
done
expect_status 0 waitlab conform --pg-config "$pg_config" ./*.scn --format json
expect_json '.matched == 4 and .exact_wrong_waits == 0'
