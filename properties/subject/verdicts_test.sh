#!/usr/bin/env bash
# Ways in which a faulty subject could seem to pass, and what a failure says for itself.
# shellcheck source=../cli/common.sh
source "$(dirname "$0")/../cli/common.sh"
root=$tests/../..

# build NAME SED_SCRIPT [FLAG...]
build() {
  { echo '#include <stdlib.h>' && echo '#include <unistd.h>' && sed "$2" "$root/examples/subject/tiny_recorder.c"; } >"$1.c"
  gcc -shared -fPIC -g -I "$root/hooks/include" "${@:3}" "$1.c" -o "$1.so"
}
in_hook() { printf 's/^  self->event = event;/  %s\\n&/' "$1"; }
printf '%s\n' 'process writer' '  wait IO:DataFileRead 1ms' >wait.scn

# Each of these takes seconds of waiting, so they go on side by side.
build blocks "$(in_hook 'for (;;) pause();')"
build spins "$(in_hook 'while (*self->info.wait_word != 0) continue;')"
in_background() {
  mkdir "$1"
  (cd "$1" && "${@:2}") >"$1.log" 2>&1 &
  jobs+=($!)
}
hangs_in_search() {
  expect_status 1 waitlab explore --subject "$1" --time 200ms --jobs 1 --no-shrink
  expect_text out "FAILED everyone-finishes: the run hung"
}
hangs_in_run() {
  expect_status 1 waitlab run ../wait.scn --subject ../blocks.so
  expect_text out "still blocked after 5s"
  expect_text out "start_wait at"
}
# timeout signals the whole process group.
is_terminated() {
  expect_status 3 timeout --preserve-status -k 20 1 waitlab explore --subject ../blocks.so --time 100s --jobs 1
  expect_text out "INCOMPLETE: a run had still not ended"
}
jobs=()
in_background blocked hangs_in_search ../blocks.so
in_background spinning hangs_in_search ../spins.so
in_background run hangs_in_run
in_background terminated is_terminated

build exits 's/^#include <errno.h>/&\n__attribute__((constructor)) static void leave(void) { exit(0); }/'
expect_refusal "while it was being loaded, it ended the process with status 0" waitlab explore --subject exits.so

expect_status 3 waitlab explore "$corpus/search/ring.scn" --strategy exhaustive --preemptions 9 --time 300ms --format json
expect_json '.interrupted and .exhausted == 0 and .schedules > 0'

no_fence='/waitlab_fence(WAITLAB_RELEASE)/d'
build torn "$no_fence"
expect_status 1 waitlab explore "$corpus/search/ring.scn" --subject torn.so --jobs 1
saved=$(echo waitlab-failures/*.scn)
expect_status 1 waitlab run "$saved" --subject torn.so
grep -qE 'load relaxed [a-z]+->[a-z_]+ = [0-9]+, STALE' out || fail "no variable is named: $(cat out)"
expect_text out "returns positions 0 up to"
grep -qE '(duration|timestamp|event|position) [^ ]+, where [^ ]+ was due' out || fail "no field is named: $(cat out)"

build shifted "$no_fence; s/^  const Shared. shared = memory;/&\\n  waitlab_signal_fence();/"
expect_status 1 waitlab run "$saved" --subject shifted.so
expect_text out "The saved schedule no longer applies"
expect_text out "FAILED record"
expect_status 3 waitlab run "$saved"
expect_text out "names another subject"
build mended ''
expect_status 0 waitlab run "$saved" --subject mended.so
expect_text out "searched again, and 10,000 schedules pass"

# A race in the plain order of steps is saved with no schedule, and must still replay.
build unlocked 's/^  if (slot.ring != NULL) {/  waitlab_unlock(RINGS_LOCK);\n&/; /^  }$/{n;/waitlab_unlock/d}'
printf '%s\n' 'client app' 'process reader' '  poll app' >race.scn
expect_status 1 waitlab explore race.scn --subject unlocked.so --jobs 1 --out races
! grep '^schedule' races/*.scn || fail "this race was meant to need no schedule"
for seed in '' --seed=1; do
  expect_status 1 waitlab run races/*.scn --subject unlocked.so $seed
  expect_text out "FAILED no-race"
done
expect_status 0 waitlab run races/*.scn --subject mended.so

# Another failure of the same seed and property gets a file of its own.
cp "$saved" first.scn
echo '# A note.' >>"$saved"
expect_status 1 waitlab explore "$corpus/search/ring.scn" --subject torn.so --jobs 1
expect_text "$saved" "# A note."
cmp first.scn "${saved%.scn}-2.scn"

# A common failure does not bury a rare one.
build two_bugs "$no_fence; $(in_hook 'if (event == WAITLAB_CLIENT_READ) waitlab_raise("no");')"
expect_status 1 waitlab explore --subject two_bugs.so --max-failures 2 --seeds 3..100000 --no-shrink --jobs 1 --format json
expect_json '[.failures[].invariant[:4]] == ["hook", "reco"] and .failures[0].seeds > 1'
expect_status 1 waitlab explore --subject two_bugs.so --ignore hook-is-quiet --seeds 1..100000 --no-shrink --jobs 1
expect_text out "hook-is-quiet violated"
expect_refusal "no property 'hook-is-quite'" waitlab explore --ignore hook-is-quite

build crashes "$(in_hook '*(volatile int*)0 = 1;')"
expect_status 1 waitlab run wait.scn --subject crashes.so
expect_text out "lock exclusive"
grep -qE '^  in start_wait at .*crashes\.c:[0-9]+' out || fail "no stack: $(cat out)"

# Only a sanitizer sees this.
build overruns "$(in_hook 'static volatile char seen[2]; seen[event == 0x06000000 ? 2 : 0] = 1;')" -fsanitize=address
printf '%s\n' 'process writer' '  wait Lock:tuple 1ms times 3' '  wait Client:ClientRead 1ms' '  flush' >overrun.scn
expect_status 0 waitlab shrink overrun.scn --subject overruns.so --out small.scn
[[ $(grep -cv '^#' small.scn) == 2 ]] || fail "not shrunk: $(cat small.scn)"
expect_status 1 waitlab run small.scn --subject overruns.so
expect_text err "global-buffer-overflow"

for job in "${jobs[@]}"; do wait "$job" || fail "$(cat ./*.log)"; done
