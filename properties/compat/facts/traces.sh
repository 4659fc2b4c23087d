#!/usr/bin/env bash
# How each trace that the release wrote is read, attributed and explained.
release=$3
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/../../cli/common.sh"

for trace in "$release"/traces/*; do
  name=$(basename "$trace")
  for rule in exact reference; do
    waitlab attribute "$trace" --rule "$rule" --format csv >out
    sed "s/^/$name, $rule: /" out
    echo "$name, $rule: $(wc -l <out) lines"
  done
  echo "$name, replayed: $(waitlab replay "$trace" --format csv | cksum)"
  waitlab explain "$trace" --over 1ms --format json |
    jq -r --arg name "$name" '"\($name), explained: \([.requests, .aborted, .slow, .latency.max_ns])"'
done
