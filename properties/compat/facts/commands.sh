#!/usr/bin/env bash
# Commands, their flags and choices, and the keys and types of their JSON.
release=$3
# shellcheck source=properties/compat/keys.sh
source "$(dirname "$0")/../keys.sh"
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/../../cli/common.sh"

for command in $(waitlab --help | sed -n '/^Commands/,/^$/s/^  \([a-z]\+\) .*/\1/p'); do
  waitlab "$command" --help | awk -v command="$command" '/^  --/ {
    print command, $1
    if ($2 ~ /\|/) for (i = split($2, choices, "|"); i > 0; --i) print command, $1, choices[i] }'
done

tar -xzf "$release/scenarios.tar.gz"
sed -f "$release/failures/refusal-raises.sed" "$release/subject/tiny_recorder.c" |
  cc -x c -shared -fPIC -I"$release/include" -o faulty.so -
pipeline=scenarios/ambiguities/a04-pipelined-parse.scn
rule='waitlab attribute - --rule reference --format csv'

keys run "$pipeline" --trace trace.csv --html page.html --perfetto page.json
keys run "$pipeline" --rule-command "$rule"
jq -r '.rules | to_entries[] | "rule \(.key) is wrong for \(.value.wrong_ns) ns"' out
echo "run --trace $(head -n 1 trace.csv)"
keys run scenarios/workloads/checkout.scn
keys run "$release/failures/refusal-raises.scn" --subject ./faulty.so
keys shrink "$release/failures/refusal-raises.scn" --subject ./faulty.so
keys explore --seeds 1..50 --jobs 1
keys explore --seeds 1..100000 --jobs 1 --subject ./faulty.so
keys explore scenarios/search/ring.scn --strategy exhaustive --preemptions 1 --stale-loads 0
keys hunt --rule reference --seeds 1..20
keys hunt --rule-command "$rule" --seeds 1..2
for trace in "$release"/traces/*; do
  keys attribute "$trace"
  keys explain "$trace" --over 1ms
  keys replay "$trace"
done
