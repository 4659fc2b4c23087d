#!/usr/bin/env bash
# What each of the release's scenarios gives. Digests and the moments of markers may change.
release=$3
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/../../cli/common.sh"

tar -xzf "$release/scenarios.tar.gz"
# shellcheck disable=SC2016 # These are jq's variables.
summary='"\($name): \(.failures | length) failures",
  (.rules | to_entries[] | "\($name): \(.key) wrong \(.value.wrong_ns) unknown \(.value.unknown_ns)"),
  ((.waits // []) | map(select(.truth | test("^<(idle|background)") | not)) | group_by(.truth, .event)[]
   | "\($name): \(.[0].truth) \(.[0].event) \(map(.duration_ns) | add)")'

for scenario in scenarios/*/*.scn; do
  status=0
  waitlab run "$scenario" --format json >out || status=$?
  echo "${scenario#*/}: status $status"
  # A workload's figures come from its random stream, which is not promised.
  [[ $scenario == */workloads/* ]] || jq -r --arg name "${scenario#*/}" "$summary" out
done
for scenario in scenarios/protocol/*.scn; do
  waitlab run "$scenario" --server 15 >out && echo "${scenario#*/}: holds on 15"
done
