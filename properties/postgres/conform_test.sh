#!/usr/bin/env bash
# `waitlab conform`: the corpus and a sample of generated scenarios match, and a model that is wrong
# does not.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"

mkdir -m 1777 temporary
export TMPDIR=$scratch/temporary
conform=(waitlab conform --pg-config "$pg_config")

expect_nothing_left() {
  [[ -z $(ls temporary) ]] || fail "files were left behind: $(ls temporary)"
  ! grep -qsa "$TMPDIR/waitlab-[s]erver" /proc/[0-9]*/cmdline || fail "a server was left running"
}

expect_status 0 "${conform[@]}" "$corpus/protocol" "$corpus/ambiguities" \
  "$corpus/regressions/clients-race-from-the-start.scn" --seeds 1..60 --format json
expect_json '.mismatches == [] and .exact_wrong_waits == 0'
expect_json '[.skipped[] | select(.name | startswith("seed") | not)] == []'
expect_json '(.skipped | length) <= 5 and .matched + (.skipped | length) == .scenarios'
expect_json '[.results[] | select(.name | test("/a0[1-9]-")) | .rules.reference.wrong_waits > 0]
  | length == 9 and all'
expect_json '.results[] | select(.name | contains("a04-pipelined-parse")) | .rules
  | .reference.wrong_ns >= 4000000 and .exact.wrong_ns == 0 and .exact.unknown_ns == 0
    and .reference.by_client == {waits: 2, wrong_waits: 1}
    and .exact.by_client == {waits: 2, wrong_waits: 0}'
expect_nothing_left

echo "the other version's model is told apart, and what cannot be staged does not pass"
printf '%s\n' 'process writer' '  wait IO:DataFileRead 1ms' >process.scn
expect_status 1 "${conform[@]}" --model $((major == 15 ? 18 : 15)) \
  "$corpus/protocol/42-cursor.scn" process.scn
expect_text out "trace of app:"
expect_text out "skipped     process.scn: the process 'writer' drives the recorder directly"
expect_text out "0 matched, 1 mismatched, 1 skipped"

if [[ $EUID == 0 ]]; then
  echo "it works for an ordinary user too"
  mkdir -p copy/bin copy/lib
  cp "$(command -v waitlab)" copy/bin
  cp -r "$modules" "$corpus/protocol/01-select.scn" copy/lib
  chmod -R a+rX copy
  expect_status 0 "${as_server[@]}" copy/bin/waitlab "${conform[@]:1}" copy/lib/01-select.scn
  expect_nothing_left
fi

echo "even killing it leaves nothing behind"
"${conform[@]}" --time 600s >/dev/null &
until compgen -G 'temporary/*/servers/*/undo' >/dev/null; do
  kill -0 $! || fail "it stopped by itself"
  sleep 0.05
done
kill -KILL $!
for _ in {1..600}; do
  [[ -n $(ls temporary) ]] || break
  sleep 0.05
done
expect_nothing_left

expect_refusal "name some scenarios" waitlab conform
expect_refusal "missing.scn" "${conform[@]}" missing.scn
expect_refusal "./no-such-pg_config failed" waitlab conform --pg-config ./no-such-pg_config process.scn
