#!/bin/bash
# Compression, pipes and several files. properties/trace/ covers the forms of the text itself.
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/common.sh"
packed=$corpus/traces/checkout.csv.gz

gzip -dc "$packed" >plain.csv
waitlab attribute --format csv plain.csv >expected
expect_same() {
  expect_status 0 waitlab attribute --format csv "$@"
  cmp expected out
}

expect_same "$packed"
expect_same - <plain.csv
expect_same - < <(cat "$packed")

# Two polls that overlap; the second has no header.
head -n 15000 plain.csv | gzip >first.gz
tail -n 15000 plain.csv | gzip >second.gz
expect_same second.gz first.gz
cat first.gz second.gz >joined.gz
expect_same joined.gz

head -c 100000 "$packed" >cut.gz
expect_refusal 'cut.gz: the gzip data is cut off' waitlab attribute cut.gz
head -c -4 "$packed" >cut.gz
expect_refusal 'cut.gz: the gzip data is cut off' waitlab attribute cut.gz
cat first.gz plain.csv >mixed.gz
expect_refusal 'mixed.gz: the gzip data is damaged' waitlab attribute mixed.gz
expect_refusal '<stdin>:3: seq' waitlab attribute - < <(sed '3s/,0,/,x,/' plain.csv)

expect_status 0 waitlab attribute - < <(sed 's/,Query,/,QUERY,/' plain.csv)
expect_text err "'QUERY' is not read as 'Query'"
