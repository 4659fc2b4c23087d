#!/bin/bash
# Help, mistakes on the command line, and output that cannot be written.
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/common.sh"
trace=$corpus/traces/pipeline.csv.gz

expect_status 0 waitlab --help
expect_text out attribute
expect_status 0 waitlab explain --help
expect_text out 'waitlab explain trace.csv'
expect_status 0 waitlab --version
grep -qE '^waitlab [0-9]+\.[0-9]+' out || fail "no version"

expect_refusal 'Usage:' waitlab
expect_refusal "did you mean 'attribute'?" waitlab atribute "$trace"
expect_refusal "did you mean '--format'?" waitlab attribute "$trace" --fromat csv
expect_refusal "did you mean 'reference'?" waitlab attribute "$trace" --rule refrence
expect_refusal 'TRACE is required' waitlab attribute
expect_refusal '--top takes a whole number' waitlab attribute "$trace" --top=-1
expect_refusal '--over takes a duration' waitlab explain "$trace" --over 8
expect_refusal 'missing.csv: cannot open' waitlab attribute missing.csv
expect_refusal '.: cannot read' waitlab attribute .
expect_refusal 'nowhere/page.html: cannot write' waitlab explain "$trace" --html nowhere/page.html

cp "$trace" mine.gz
expect_refusal 'this is an input file' waitlab explain mine.gz --html ./mine.gz
cmp "$trace" mine.gz

to_full_disk() { "$@" >/dev/full; }
expect_refusal 'cannot write to standard output' to_full_disk waitlab attribute "$trace"
