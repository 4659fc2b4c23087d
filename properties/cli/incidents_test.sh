#!/bin/bash
# What each incident shows must hold for ten seeds, and not for one lucky one.
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/common.sh"
incidents=$corpus/incidents

# The fixes are judged by the clients' latency alone, so they need no trace, which halves the time.
sed -E 's/^variant (async-commit|split-job)$/&\ncapture off/' "$incidents/checkout.scn" >checkout.scn
sed 's/^run-for .*/run-for 20s/' "$incidents/slow-disk-or-bloat.scn" >disk.scn

for seed in 1 2 3 4 5 6 7 8 9 10; do
  echo "seed $seed"
  expect_status 0 waitlab run checkout.scn --seed $seed --format json \
    --variant baseline,async-commit,split-job
  expect_json '.variants[0].sampler.profile | to_entries | sort_by(-.value) | [.[0:2][].key] | sort
    == ["IO:WalSync", "LWLock:WALWrite"]'
  expect_json '.variants[0].sampler | .profile["Lock:transactionid"] + .profile["Lock:tuple"]
    < 0.05 * .samples'
  expect_json '.variants[0].trace | .over_ns == 8000000 and .dominant["Lock:transactionid"] > .slow / 2'
  expect_json '[.variants[].clients.mean_ns] | .[1] <= .[0] * 2 / 3'
  expect_json '[.variants[].clients.p999_ns] | .[1] >= .[0] * 0.8 and .[1] <= .[0] * 1.2'
  expect_json '[.variants[].clients.p999_ns] | .[2] <= .[0] * 2 / 3'

  expect_status 0 waitlab run disk.scn --seed $seed --format json --variant slow-disk,bloat
  expect_json '.variants | all(.sampler | .profile["IO:DataFileRead"] > 0.9 * .samples)'
  expect_json '[.variants[].trace.failed | .waits["IO:DataFileRead"].calls / .executions]
    | .[0] >= 1 and .[1] >= 10 * .[0]'
done

# A faster sampler sees more of the lock waits and ranks them no higher. With only I/O timed, the
# slow requests are still there but nothing explains them.
sed 's/^run-for .*/run-for 20s/' "$incidents/checkout.scn" >checkout.scn
expect_status 0 waitlab run checkout.scn --format json --variant baseline,1ms-sampler,only-io-timed
expect_json '[.variants[].sampler.waits["Lock:transactionid"].seen] | .[1] > 1.5 * .[0]'
expect_json '.variants[1].sampler | .profile["Lock:transactionid"] < 0.05 * .samples'
expect_json '.variants[2].trace | .slow > 0 and .mostly_uncovered == .slow'
expect_json '[.variants[].trace.time.all | .uncovered_ns / .latency_ns] | .[2] > 3 * .[0]'

# The convoy's samples belong to no query, and the trace's slow requests all waited for the table.
sed 's/^run-for .*/run-for 15s/' "$incidents/truncation.scn" >truncation.scn
expect_status 0 waitlab run truncation.scn --format json
expect_json '[.variants[0].sampler.groups[] | select(.wait == "Lock:relation").query] == [null]'
expect_json '.variants[0].trace | .slow > 100 and .dominant["Lock:relation"] == .slow'
expect_json '[.variants[].clients.slow] | .[0] > 1000 and .[1] == 0'

# Under the quota, waits take the blame for time in which nothing was allowed to run.
sed 's/^run-for .*/run-for 20s/' "$incidents/cpu-quota.scn" >quota.scn
expect_status 0 waitlab run quota.scn --format json --variant baseline,1.3-cpus
expect_json '[.variants[].clients.p99_ns] | .[1] > 10 * .[0]'
expect_json '[.variants[].sampler | .profile["Lock:transactionid"] / .samples] | .[1] > 1.3 * .[0]'
expect_json '.variants[1].trace | .mostly_uncovered < .slow / 4'
