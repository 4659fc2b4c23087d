#!/bin/bash
# `run` on workloads: its outputs, its pictures and its refusals.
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

expect_status 0 waitlab run load.scn --format json
expect_json '[.variants[].name] == ["baseline", "<script>", "lossy"]'
expect_json '.rules.exact.wrong_ns == 0 and .rules.reference.unknown_ns >= 0 and .judged_ns > 0'
# Each copy also prepares its statements, in a transaction.
expect_json '.variants[0] | .clients.requests + 4 == .trace.requests and .trace.lost.gaps == 0'
expect_json '.variants[0].sampler.groups | any(.query == "<script>" and .wait == "Lock:transactionid"
  and .state == "active" and .transaction and .type == "client-backend")'
expect_json '.variants[0].sampler.groups | any(.state == "idle in transaction" and .query == null)'
# Leaving a wait untimed changes the trace and nothing else.
expect_json '.variants[0].clients == .variants[1].clients'
expect_json '.variants[0].sampler == .variants[1].sampler'
expect_json '.variants[1].trace.time.all.uncovered_ns > .variants[0].trace.time.all.uncovered_ns'
expect_json '.variants[2].trace.lost.missing_records > 0'
digest=$(jq -r .digest out)
requests=$(jq '.variants[0].trace.requests' out)

expect_status 0 waitlab run load.scn --trace load.csv --html load.html --perfetto load.json
expect_text out "digest $digest"
grep -Eq 'baseline +<script> +lossy' out || fail "the variants are not side by side"
expect_text load.html '\u003cscript>'
expect_text load.html 'client-backend: relation/normal/read'
expect_text load.html 'client-backend: wal/normal/fsync'
expect_text load.html '\u003cnot judged>'
mv load.json out
expect_json '.traceEvents | any(.name == "Extension:<script>") and any(.args.statement == "=1+1")'
expect_status 0 waitlab explain load.csv --format json
expect_json ".requests == $requests"
expect_status 0 waitlab run load.scn --seed 1 --format json
expect_json ".digest != \"$digest\""
expect_status 0 waitlab run load.scn --variant baseline --explain
expect_text out 'Slowest requests'

# A short scenario's pictures have the truth for every wait.
expect_status 0 waitlab run "$corpus/ambiguities/a04-pipelined-parse.scn" --html a4.html --perfetto -
expect_json '[.traceEvents[] | select(.name | startswith("WRONG: debit")) | .dur] == [4000]'
expect_text a4.html '{"name":"reference","wrong_count":1,"wrong_ns":4000000,'
if grep -q 'not judged' a4.html; then fail "a short run has waits that were not judged"; fi

expect_refusal "there is no variant" waitlab run load.scn --variant nope
expect_refusal "for one variant" waitlab run load.scn --explain
expect_refusal "only one of" waitlab run load.scn --html - --trace -
expect_refusal "load.scn" waitlab run load.scn --html load.scn
expect_refusal "cannot be searched" waitlab explore load.scn --seeds 1..2
expect_refusal "cannot be shrunk" waitlab shrink load.scn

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
