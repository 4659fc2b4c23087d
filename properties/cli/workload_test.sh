#!/bin/bash
# `run` on workloads: its flags and its refusals. properties/report/ covers what it finds.
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/common.sh"

cat >load.scn <<'END'
run-for 2s
sample-by type state transaction query
statement <script> update on t
  execute read
  execute lock-row t 1..5 cpu ~200us
statement =1+1 select
  execute Extension:<script> 100us
client app copies 4
  repeat every ~2ms
  run begin
  run <script>
  run =1+1
  run commit
variant <script>
untimed Lock
variant lossy
ring 16
END

expect_status 0 waitlab run load.scn --variant lossy,baseline --format json
expect_json '[.variants[].name] == ["lossy", "baseline"]'
expect_status 0 waitlab run load.scn --variant baseline --explain --trace load.csv --html load.html \
  --perfetto load.json
expect_text out 'Slowest requests'
expect_text load.csv 'Lock,transactionid'
expect_text load.html '"workload":'
expect_text load.json '"name":"truth"'

expect_refusal "there is no variant" waitlab run load.scn --variant nope
expect_refusal "for one variant" waitlab run load.scn --explain
expect_refusal "only one of" waitlab run load.scn --html - --trace -
expect_refusal "load.scn" waitlab run load.scn --html load.scn
expect_refusal "cannot be searched" waitlab explore load.scn --seeds 1..2
expect_refusal "or shrunk" waitlab shrink load.scn

# refuses TEXT LINE...: the last line is the one that is blamed.
refuses() {
  local text=$1
  shift
  printf '%s\n' "$@" >bad.scn
  expect_refusal "$text" waitlab run bad.scn
  expect_text err "bad.scn:$#:"
}
start=('run-for 1s' 'statement s select' 'client c' '  run s')
refuses 'is for a workload' 'client c' '  repeat'
refuses 'is for a workload' 'client c copies 2'
refuses 'is for a workload' 'cpu-quota 1ms'
refuses 'must be the first line' 'client c' 'run-for 1s'
refuses 'cannot be random' 'run-for ~1s'
refuses 'is for a short scenario' 'run-for 1s' 'process p'
refuses 'unknown wait event type' 'run-for 1s' 'untimed Lok'
refuses 'is not a duration' 'run-for 1s' 'disk-read 1ms+~'
refuses 'from 0 to 100' 'statement s select' '  execute read cached 101%'
refuses 'from 9 to' 'statement s update' '  execute lock-row t 9..3'
refuses 'only a vacuum on a table' 'statement s select on t' '  execute truncate 1s'
refuses 'only one repeat' "${start[@]}" '  repeat' '  repeat'
refuses 'limit of 200 clients' "${start[@]}" 'client d copies 200'
refuses 'already a variant' "${start[@]}" 'variant v' 'variant v'
refuses 'cannot add a client' "${start[@]}" 'variant v' 'client d'
refuses "statement's kind" "${start[@]}" 'variant v' 'statement s update'
refuses 'only earlier statements' "${start[@]}" 'statement t select' '  execute call s' \
  'variant v' 'statement s select' '  execute call t'
