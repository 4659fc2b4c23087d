#!/usr/bin/env bash
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

expect_status 0 waitlab hunt --rule reference --seeds 1..100000 --format json
expect_json '[.classes[].known | values][:9] == ["A1", "A2", "A3", "A4", "A5", "A6", "A7", "A8", "A9"]'
expect_json '[.classes[].name] | length == (unique | length)'
expect_json 'any(.classes[]; .known == null)'
mv out found.json

# Each kind is in the corpus and the catalogue, and its scenario shows a mistake when it is run.
for name in $(jq -r '.classes[].name' found.json); do
  compgen -G "$corpus/ambiguities/*$name.scn" >/dev/null || fail "$name is not in the corpus"
  expect_text "$corpus/../docs/ambiguities.md" "$name.scn"
  jq -r --arg name "$name" '.classes[] | select(.name == $name) | .scenario' found.json >example.scn
  expect_status 0 waitlab run example.scn --format json
  expect_json '.rules.reference.wrong_ns + .rules.reference.unknown_ns > 0 and .rules.exact.wrong_ns == 0'
done

expect_status 0 waitlab hunt --rule exact --seeds 1..40000 --format json
expect_json '.classes == [] and .wrong_ns == 0 and .waits > 100000'
expect_status 0 waitlab hunt --rule exact --exhaustive 4 --format json
expect_json '.exchanges == 69904 and .classes == [] and .wrong_ns == 0 and .unknown_ns == 0'

waitlab hunt --rule reference --seeds 1..12 --format json >inside.json
waitlab hunt --rule-command 'waitlab attribute - --rule reference --format csv' --seeds 1..12 --format json |
  cmp - inside.json
expect_refusal "--rule" waitlab hunt
