#!/usr/bin/env bash
# Correct rings of another design pass, and each fault that is planted in them is found. SEEDS says
# how long each correct one is searched.
# shellcheck source=../cli/common.sh
source "$(dirname "$0")/../cli/common.sh"
root=$tests/../..

build() { cc -shared -fPIC -g -I "${include:-$root/hooks/include}" "$@" "$tests/../subject/two_counter_ring.c" -o ring.so; }
explore=(waitlab explore --subject ./ring.so --jobs "${JOBS:-1}" --no-shrink)

passes() {
  build "$@"
  expect_status 0 "${explore[@]}" --seeds "1..${SEEDS:-2000}"
  echo "passes: $*"
}

# fails PROPERTY FLAG...
fails() {
  build "${@:2}"
  expect_status 1 "${explore[@]}" --seeds 1..200000
  grep -qE "^FAILED $1" out || fail "${*:2}: $(cat out)"
  echo "fails: ${*:2}: $(head -n 1 out)"
}

prompt=.batch_size=1
racy=("-DPLAIN=1" "-DTRAITS=$prompt,.has_racy_copies=true")
passes "-DTRAITS=$prompt"

# A stalled clock does not repeat a leap, or the difference of two readings would overflow.
cat >leaps.scn <<END
faults stall
process writer
  wait Client:ClientRead 0s leap -4611686018427387904
  wait Client:ClientRead 0s leap 4611686018427387904
END
expect_status 0 waitlab explore leaps.scn --subject ./ring.so --seeds 1..200

passes -DONECOUNTER "-DTRAITS=$prompt,.spare_slots=1"
passes -DBATCH=3 -DTRAITS=.batch_size=3
passes -DMICROS "-DTRAITS=$prompt,.clock_resolution_ns=1000"
passes "${racy[@]}"
# The first release's header asks for nothing before a flush.
include=$root/properties/compat/0.1/include passes -DBATCH=3

# What is not declared is not excused, and what is declared is held to.
fails records-conserved -DONECOUNTER
fails record-intact -DMICROS -DTRAITS=.clock_resolution_ns=100
fails no-race -DPLAIN=1
fails records-conserved -DBATCH=3 -DTRAITS=.batch_size=2

for bug in WFENCE RFENCE HEADRELAXED RECHECKHEAD CLAIM32 DUR32; do
  fails record "-DBUG_$bug"
  fails record "-DBUG_$bug" "${racy[@]}"
done
fails 'memory-safe|FAILED no-race' -DBUG_UAF
fails no-leak -DBUG_LEAK
fails no-crash -DBUG_NULL
