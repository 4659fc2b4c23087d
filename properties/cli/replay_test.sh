#!/usr/bin/env bash
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

# Backends come out in order of pid, and each one's rows in order of seq.
in_order() { tail -n +2 | sort -t, -k1,1n -k2,2n; }

for name in checkout pipeline tpcb-prepared vectors; do
  gzip -dc "$corpus/traces/$name.csv.gz" >given.csv
  in_order <given.csv >all.csv
  expect_status 0 waitlab replay given.csv --format csv
  [[ $(head -n 1 out) == "$(head -n 1 given.csv)" ]] || fail "$name: the header differs"
  tail -n +2 out | cmp - all.csv || fail "$name: the rows differ"

  tac all.csv | awk -F, '++seen[$1] <= 64' | tac >last.csv
  expect_status 0 waitlab replay given.csv --format csv --ring-records 64
  tail -n +2 out | cmp - last.csv || fail "$name: not each backend's last 64"
done

expect_status 0 waitlab replay "$corpus/traces/full-ring.csv.gz" --ring-records 2 --format json
expect_json '.backends[0] | .overwritten == 131070 and (.records | length) == 2'
expect_refusal "power of two" waitlab replay given.csv --ring-records 100
