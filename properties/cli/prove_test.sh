#!/usr/bin/env bash
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

expect_status 0 waitlab prove "$corpus/proofs/io-flush.scn" "$corpus/ambiguities/a04-pipelined-parse.scn" --format json
expect_json '.verdict == "proved" and .executions == 19 and .schedules >= .executions'
expect_json '.scenarios[0].properties."samples-conserved" | .held > 0 and .unchecked == 0'

sed 's/times 6/times 40/' "$corpus/proofs/ring.scn" >long.scn
expect_status 3 waitlab prove long.scn --time 200ms --format json
expect_json '.verdict == "incomplete" and .executions > 0 and .scenarios[0].reason == "the time ran out"'

sed 's/ring 4/ring 1/; s/times 6/times 2/' "$corpus/proofs/ring.scn" >short.scn
expect_status 0 waitlab prove short.scn --weaken --format json
expect_json '[.weakenings[] | select(.at | test("/ring\\.(h|cc):")) | select(.now | test("fence")) | .verdict] == ["violated", "violated"]'
expect_json '[.weakenings[] | select(.at | test("sequence_lock")) | .verdict] | unique == ["proved"]'

# build SED_SCRIPT
build() {
  sed "$1" "$tests/../../examples/subject/tiny_recorder.c" >tiny.c
  cc -O2 -shared -fPIC -I "$tests/../../hooks/include" tiny.c -o tiny.so
}
build ''
expect_status 0 waitlab prove short.scn --subject tiny.so
expect_text out "assuming that no fault strikes"
build '/waitlab_fence(WAITLAB_RELEASE)/d'
expect_status 1 waitlab prove short.scn --subject tiny.so --html failure.html
expect_text failure.html "STALE"
expect_status 1 waitlab run waitlab-failures/*-proof.scn --subject tiny.so
! grep -q "no longer applies" out || fail "the proof's failure does not replay"
build 's/^  self->event = event;/  __builtin_trap();\n&/'
expect_status 1 waitlab prove short.scn --subject tiny.so --no-shrink
expect_text out "FAILED no-crash"

expect_refusal "at most one client" waitlab prove "$corpus/protocol/44-parallel-query.scn"
expect_refusal "a workload cannot be proved" waitlab prove "$corpus/incidents/checkout.scn"
