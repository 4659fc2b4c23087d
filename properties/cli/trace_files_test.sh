#!/bin/bash
# That `attribute` and `explain` take their flags and standard input. properties/report/ covers what
# they then find.
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/common.sh"
packed=$corpus/traces/vectors.csv.gz
checkout=$corpus/traces/checkout.csv.gz

gzip -dc "$packed" >plain.csv
gzip -dc "$corpus/traces/vectors.expected.csv.gz" >expected
waitlab attribute --format csv "$packed" | cmp - expected
waitlab attribute --format csv - <plain.csv | cmp - expected
waitlab attribute --format csv - < <(cat "$packed") | cmp - expected
expect_refusal 'needs the scope and link columns' waitlab attribute "$packed" --rule exact

waitlab run "$corpus/ambiguities/a04-pipelined-parse.scn" --trace scoped.csv >/dev/null
expect_status 0 waitlab attribute scoped.csv --format csv
expect_text out ',execute,IO,DataFileRead,1,4000'
expect_status 0 waitlab attribute scoped.csv --format csv --rule reference
expect_text out ',statement,IO,DataFileRead,1,4000'
expect_status 0 waitlab attribute scoped.csv --format json
expect_json '.rule == "exact"'

gzip -dc "$checkout" >plain.csv
expect_refusal '<stdin>:3: seq' waitlab attribute - < <(sed '3s/,0,/,x,/' plain.csv)
expect_status 0 waitlab attribute - < <(sed 's/,Query,/,QUERY,/' plain.csv)
expect_text err "'QUERY' is not read as 'Query'"

expect_status 0 waitlab explain - --format json --perfetto perfetto.json <plain.csv
expect_json '.over_ns == 8000000 and .slow == 53'
expect_text perfetto.json '"slow request"'
expect_status 0 waitlab explain "$checkout" --over 1s
expect_text out 'No request took over 1s'
