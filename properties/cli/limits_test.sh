#!/usr/bin/env bash
# Scenarios at the limits of the language, the model and the exact rule.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

# scenario LINE...
scenario() { printf '%s\n' "$@" >it.scn; }
refused() { expect_refusal "$1" waitlab run it.scn; }

# portals COUNT
portals() {
  scenario 'statement s select' '  execute IO:DataFileRead 1ms' 'client c' '  parse s'
  for ((n = 0; n < $1; ++n)); do printf '  bind as p%d\n  execute p%d\n' $n $n; done >>it.scn
  expect_status 0 waitlab run it.scn
}
portals 64
! grep "NOT CHECKED exact-never-abstains" out || fail "64 portals are within the limit"
portals 65
expect_text out "NOT CHECKED exact-never-abstains: a transaction has bound over 64 portals"
# The portal that is not listed might be of the statement that never runs.
sed -i 's/^client c$/statement unused select\n  parse IO:DataFileRead 1ms\n&\n  parse a unused/' it.scn
sed -i '/^  execute p/d; /^  execute IO/d' it.scn
expect_status 0 waitlab run it.scn
expect_text out "NOT CHECKED exact-never-abstains: a transaction has bound over 64 portals"

scenario 'run-for 50ms' 'client c' '  repeat' '  run begin' '  run empty'
expect_status 0 waitlab run it.scn

scenario 'statement a expression' 'statement b select' '  execute call a times 1000000' \
  'statement c select' '  execute call b times 1000000' 'client x' '  query c'
refused "over the limit of 2,000,000"
scenario 'ring 1048576'
for n in {1..200}; do printf 'process p%d\n  wait IO:DataFileRead 1ms\n' "$n"; done >>it.scn
refused "over the limit of 4 GiB"

# statements COUNT, and new_events COUNT
statements() { { seq -f 'statement s%g select' "$1" && printf 'client c\n  query s1\n'; } >it.scn; }
new_events() { { echo 'process p' && seq -f '  wait Extension:e%g 1ms' "$1"; } >it.scn; }
statements 20000
expect_status 0 waitlab run it.scn
statements 20001
refused "it.scn:20001: over the limit of 20,000 statements"
new_events 1000
expect_status 0 waitlab run it.scn
new_events 1001
refused "it.scn:1002: more than the limit of 1000 events with new names"

# within KIB COMMAND...
within() { (ulimit -v "$1" && exec "${@:2}"); }
# A sanitizer needs terabytes of addresses.
if ! ldd "$(command -v waitlab)" | grep -q 'lib.san'; then
  echo "a small run needs little address space, and too little is never blamed on the recorder"
  expect_status 0 within 100000 waitlab run "$corpus/ambiguities/a04-pipelined-parse.scn"
  expect_refusal "more than the 100000 KiB that ulimit -v allows" \
    within 100000 waitlab run "$corpus/incidents/checkout.scn" --variant baseline --html it.html
  [[ $(echo it.html*) == 'it.html*' ]] || fail "a part of the page is left"
  for kib in 40000 50000 60000 80000; do
    within $kib waitlab explore --seeds 1..2000 --jobs 1 >out 2>err ||
      expect_text err "more than the $kib KiB that ulimit -v allows"
  done
fi

scenario 'client c' '  sync' '  end'
refused "it.scn:3: there is no loop to end"
scenario 'client c' '  loop 1000000' '  loop 1000000'
refused "it.scn:3: over the limit of 2,000,000 lines"
scenario 'client c' '  series s 1ms..2ms'
refused "it.scn:2: a series cannot be random"
scenario 'statement s select' '  execute LWLock:"a b 1ms'
refused "it.scn:2: 'LWLock:\"a' does not end with its closing quote"
scenario 'statement s select as a'
refused "it.scn:1: only the statements of savepoints"

echo "what the model cannot play truly is refused"
scenario 'statement u lock on t' 'statement p prepare-transaction' 'client c' '  query begin u p' \
  '  query begin u'
refused "a prepared transaction that nobody is left to finish"
