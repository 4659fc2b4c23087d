#!/usr/bin/env bash
# Failures that the release saved. NAME.sed plants the fault in its example subject, which is built
# with the release's headers. Each must fail as it did, and only with its fault.
release=$3
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/../../cli/common.sh"

build() { cc -x c -shared -fPIC -I"$release/include" -o "$1" -; }

# verdict SCENARIO SUBJECT
verdict() {
  local status=0
  waitlab run "$1" --subject "$2" --format json >out || status=$?
  echo "status $status, $(jq -c '[.failures[].invariant]' out)"
}

build correct.so <"$release/subject/tiny_recorder.c"
for failure in "$release"/failures/*.scn; do
  name=$(basename "$failure" .scn)
  sed -f "${failure%.scn}.sed" "$release/subject/tiny_recorder.c" | build faulty.so
  # Without its heading too, or the schedule would be searched for again.
  sed '/^#/d; /^schedule/,$d' "$failure" >plain.scn
  echo "$name: $(verdict "$failure" ./faulty.so)"
  echo "$name, without its schedule: $(verdict plain.scn ./faulty.so)"
  echo "$name, without its fault: $(verdict "$failure" ./correct.so)"
done

waitlab explore --subject ./correct.so --seeds 1..2000 --jobs 1 --format json |
  jq -r '"the correct subject: \(.failures | length) failures"'
