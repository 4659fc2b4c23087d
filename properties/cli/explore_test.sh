#!/usr/bin/env bash
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

expect_status 0 waitlab explore "$corpus/search/ring.scn" --strategy exhaustive --preemptions 1 --format json
expect_json '.exhausted == 1 and .schedules > 100'
expect_status 0 waitlab explore "$corpus/protocol/44-parallel-query.scn" --seeds 1..500

# Ctrl-C ends it with a report. A background job would ignore the signal, so timeout sends it.
expect_status 0 timeout --preserve-status -s INT 2 waitlab explore --time 100s --jobs 1 --format json
expect_json '.interrupted'

expect_refusal "no such folder" waitlab explore --html nowhere/page.html
expect_status 0 waitlab explore --seeds 1..5 --out new/failures --html new/page.html
expect_refusal "not a range" waitlab explore --seeds 9..1
expect_refusal "not a duration" waitlab explore --time 30
printf 'process p%s\n' {1..65} >crowd.scn
expect_refusal "at most 64" waitlab explore crowd.scn
# Many steps in many calls are a large scenario, and not a subject that spins.
printf '%s\n' 'process writer' '  wait IO:DataFileRead 1ms times 100000' >long.scn
expect_refusal "over the limit of 1,000,000 steps" waitlab explore long.scn
expect_refusal "nothing to shrink" waitlab shrink "$corpus/search/ring.scn"
