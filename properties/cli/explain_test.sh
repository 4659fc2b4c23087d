#!/bin/bash
# The checkout that was recorded beside a job holding row locks.
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/common.sh"
checkout=$corpus/traces/checkout.csv.gz

expect_status 0 waitlab explain "$checkout" --over 8ms --format json --perfetto perfetto.json
expect_json '.requests == 1257 and .slow == 53 and .dominant["Lock:transactionid"] == 46'
expect_json '.slowest[0] | ([.waits[].duration_ns] | add) + .uncovered_ns == .latency_ns'

expect_status 0 waitlab explain "$checkout"
expect_text out '53 requests took over 8ms. Lock:transactionid dominates 46 of them.'
expect_status 0 waitlab explain "$checkout" --over 1s
expect_text out 'No request took over 1s'
expect_status 0 waitlab explain - < <(gzip -dc "$checkout" | sed '3,12d;100,104d')
expect_text out 'lost 10 records before the start of 1 backend, and 5 records in 1 gap'

read -r locks markers < <(gzip -dc "$checkout" |
  awk -F, '$5 == "transactionid" { l++ } $4 == "Query" { m++ } END { print l, m }')
mv perfetto.json out
expect_json "[.traceEvents[] | select(.name == \"Lock:transactionid\")] | length == $locks"
expect_json "[.traceEvents[] | select(.ph == \"i\")] | length == $markers"
expect_json '[.traceEvents[] | select(.name == "slow request" and .dur > 8000)] | length == 53'
