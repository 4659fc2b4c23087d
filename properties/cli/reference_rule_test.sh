#!/bin/bash
# The reference rule against the output of the reference patch's own SQL function, row for row.
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/common.sh"

# The patch sums doubles, so its totals are rounded to whole nanoseconds before the comparison.
round_totals() {
  awk 'BEGIN { FS = OFS = "," } NR > 1 { $NF = sprintf("%.3f", $NF) } { print }'
}

for name in vectors checkout pipeline tpcb-prepared; do
  expect_status 0 waitlab attribute "$corpus/traces/$name.csv.gz" --rule reference --format csv
  gzip -dc "$corpus/traces/$name.expected.csv.gz" >expected
  diff <(round_totals <expected) <(round_totals <out) || fail "$name differs"
  # The vectors' sums are exact, so there the spelling of numbers is compared as well.
  [[ $name != vectors ]] || cmp expected out
done
