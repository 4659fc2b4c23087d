#!/usr/bin/env bash
# Without compiling anything: every mutant still applies, and every fence and memory order has one.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=properties/mutants/catalogue.sh
source properties/mutants/catalogue.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0

for name in $(mutant_names); do apply_mutant "$name" "$scratch/$name" || status=1; done
for name in $(mutant_names | sort | uniq -d); do
  echo "two mutants are named $name" >&2
  status=1
done

# FILE:LINE of everything that orders.mutants changes.
weakened=$(sed -n 's/^mutant //p' properties/mutants/orders.mutants | while read -r name; do
  for file in $(mutant_lines "$name" | sed -n 's/^in //p'); do
    diff --unchanged-line-format= --new-line-format= --old-line-format="$file:%dn"$'\n' \
      "$file" "$scratch/$name/$file" || true
  done
done)
while IFS=: read -r file line _; do
  grep -qxF "$file:$line" <<<"$weakened" && continue
  echo "$file:$line orders memory, and no mutant in orders.mutants weakens it" >&2
  status=1
done < <(grep -nE 'memory_order_(acquire|release|acq_rel|seq_cst)|::signal_fence\(' \
  hooks/record/*.h hooks/record/*.cc)
exit $status
