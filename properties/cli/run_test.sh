#!/usr/bin/env bash
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

pipelined=$corpus/ambiguities/a04-pipelined-parse.scn
expect_status 0 waitlab run "$pipelined"
expect_text out 'debit WRONG'

sed -e '/^expect/d' -e 's/IO:DataFileRead 4ms/LWLock:Mine 1234us/' "$pipelined" >renamed.scn
expect_status 0 waitlab run - --format json --trace trace.csv <renamed.scn
expect_json '.rules.reference.wrong_ns == 1234000'

# Its trace goes through the other commands.
expect_status 0 waitlab attribute trace.csv --format csv
expect_text out ',execute,LWLock,Mine,1,1234'
expect_status 0 waitlab explain trace.csv --format json
expect_json '.requests == 1'
waitlab replay trace.csv --format csv | cmp - trace.csv
expect_refusal "renamed.scn" waitlab run renamed.scn --trace renamed.scn
expect_refusal "name the same file" waitlab run renamed.scn --html twice --perfetto ./twice
expect_status 0 waitlab run renamed.scn --trace trace.csv.gz --perfetto -
expect_json '.traceEvents != []'
gzip -dc trace.csv.gz | cmp - trace.csv

sed 's/1234us/1ms..9ms/' renamed.scn >ranged.scn
digest() { waitlab run ranged.scn --seed "$1" | tail -n 1; }
[[ $(digest 1) != "$(digest 2)" ]] || fail "--seed changes nothing"

sed 's/wrong 4ms/wrong 5ms/' "$pipelined" >stale.scn
expect_status 1 waitlab run stale.scn
expect_status 0 waitlab run stale.scn --update
cmp stale.scn "$pipelined"

# An update for another server leaves what is expected of the file's own.
limit=$corpus/protocol/18-row-limit.scn
printf %s "$(grep -v ' on 1[5-7] ' "$limit")" >one-version.scn
expect_status 1 waitlab run one-version.scn --server 15
for version in 15 16 17 18; do
  expect_status 0 waitlab run one-version.scn --server "$version" --update
done
for version in 15 16 17 18; do
  expect_status 0 waitlab run one-version.scn --server "$version"
done
cmp <(grep -v ' on 1[5-7] ' one-version.scn) <(grep -v ' on 1[5-7] ' "$limit")
sed 's/wrong 4ms/wrong 5ms/' "$pipelined" >stale.scn
expect_status 1 waitlab run stale.scn --server 15 --update
expect_text stale.scn 'wrong 5ms'

sed 's/^  bind b/  bnid b/' "$pipelined" >typo.scn
expect_refusal "unknown word 'bnid'; did you mean 'bind'?" waitlab run typo.scn
expect_text err "typo.scn:$(grep -n bnid typo.scn | cut -d: -f1):"
expect_refusal "missing.scn" waitlab run missing.scn
expect_refusal "cannot load the subject" waitlab run "$pipelined" --subject missing.so
printf 'statement a select\nstatement b do\n execute call a times 1000000\nclient c\n query b\n' >endless.scn
expect_refusal "over the limit" waitlab run endless.scn

# An outside rule: ours, through its command line, and some that misbehave.
for rule in reference exact; do
  expect_status 0 waitlab run "$pipelined" --format json \
    --rule-command "waitlab attribute - --rule $rule --format csv"
  expect_json ".rules.outside == .rules.$rule"
done
expect_refusal "exited with status 3" waitlab run "$pipelined" --rule-command 'exit 3'
expect_refusal "no row charges" waitlab run "$pipelined" --rule-command 'waitlab attribute - --format csv | sed 3d'
expect_refusal "charged twice" waitlab run "$pipelined" --rule-command 'waitlab attribute - --format csv | sed 3p'
