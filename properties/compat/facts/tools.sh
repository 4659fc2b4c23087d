#!/usr/bin/env bash
# prove, mutate, import and export, and what explain reads in the notes of a recording.
release=$3
# shellcheck source=properties/compat/keys.sh
source "$(dirname "$0")/../keys.sh"
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/../../cli/common.sh"

tar -xzf "$release/scenarios.tar.gz"
cp -r "$release/subject" .
sed -f "$release/failures/no-release-fence.sed" subject/tiny_recorder.c |
  cc -x c -shared -fPIC -I"$release/include" -o faulty.so -

keys prove scenarios/proofs/io-flush.scn
jq -r '"prove: the correct recorder is \(.verdict)"' out
keys prove scenarios/proofs/io-flush.scn --weaken
keys prove "$release/failures/no-release-fence.scn" --subject ./faulty.so
jq -r '"prove: a missing fence is \(.verdict)"' out

keys mutate subject --seeds 1..20000 --jobs 1 --only 'tiny_recorder.c append: [-waitlab_fence'
jq -r '"mutate: a missing fence is \(.mutants[].outcome)"' out

for trace in "$release"/traces/*; do
  waitlab import "$trace" --check >imported.scn && waitlab run imported.scn >out &&
    echo "$(basename "$trace") imports and runs"
done
waitlab export scenarios/ambiguities/a04-pipelined-parse.scn --out a04 --tap | sed 's/^/export writes /'

waitlab explain "$release/traces/recorded.csv.gz" --over 1ms --format json | jq -r '
  (.blockers[] | .sql as $holder | .blocked[]
   | "\($holder) blocks \(.sql) on \(.lock.relation) at \(.lock.started_at) for \(.lock.duration_ns) ns"),
  (.stuck[] | "\(.application) is stuck in \(.wait) since \(.started_at)")'
