#!/usr/bin/env bash
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

# The seeded campaign. A probe that it misses is a state that the tests have stopped reaching.
expect_status 0 waitlab explore --seeds 1..100000 --format json
expect_json '.runs == 100000 and .failures == []'
missed=$(jq -r '.probes | to_entries[] | select(.value == 0) | .key' out)
[[ -z $missed ]] || fail "probes not reached: $missed"

waitlab explore --seeds 5..3000 --jobs 1 --format json >one.json
waitlab explore --seeds 5..3000 --jobs 7 --format json | cmp - one.json
digest() { echo "0x$(waitlab explore --seeds "$1" --format json | jq -r .digest)"; }
(($(digest 5..999) + $(digest 1000..3000) == $(digest 5..3000))) || fail "shards do not add up"

expect_status 0 waitlab explore "$corpus/search/ring.scn" --strategy exhaustive --preemptions 1 --format json
expect_json '.exhausted == 1 and .schedules > 100'
expect_status 0 waitlab explore "$corpus/protocol/44-parallel-query.scn" --seeds 1..500

# Ctrl-C ends it with a report. A background job would ignore the signal, so timeout sends it.
expect_status 0 timeout --preserve-status -s INT 2 waitlab explore --time 100s --jobs 1 --format json
expect_json '.interrupted'

expect_refusal "not a range" waitlab explore --seeds 9..1
expect_refusal "not a duration" waitlab explore --time 30
printf 'process p%s\n' {1..65} >crowd.scn
expect_refusal "at most 64" waitlab explore crowd.scn
# Many steps in many calls are a large scenario, and not a subject that spins.
printf '%s\n' 'process writer' '  wait IO:DataFileRead 1ms times 20000' >long.scn
expect_refusal "over the limit of 1,000,000 steps" waitlab explore long.scn
expect_refusal "nothing to shrink" waitlab shrink "$corpus/search/ring.scn"
