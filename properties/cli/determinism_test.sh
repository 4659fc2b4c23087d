#!/usr/bin/env bash
# Nothing that decides a run may read a wall clock or an unseeded source, and hooks/ stands alone.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
cd "$corpus/.."

banned='<random>|<chrono>|<ctime>|random_device|BitGen|absl::Now|\b(s?rand|time|clock_gettime|gettimeofday|getrandom)\('
grep -qE "$banned" hooks/record/native/clock.cc || fail "the pattern does not find the one real clock"
if grep -rnE "$banned" sim hooks/record hooks/attribute --exclude-dir=native --exclude-dir=conform \
  --exclude-dir=live --exclude=campaign.cc --exclude=worker.cc; then
  fail "a source of nondeterminism"
fi
if grep -rnE '#include "(sim|report|cli|properties)/' hooks; then fail "hooks/ depends on the test-bed"; fi
if grep -rnE '#include "(hooks|sim/(model|scenario|history|check))/' sim/engine; then fail "the engine knows of PostgreSQL"; fi

# Every header that the checkers reach, however indirectly.
reached=$(find sim/check -type f | sort)
while [[ $reached != "${before-}" ]]; do
  before=$reached
  reached=$(xargs sed -n 's/^#include "\(.*\)".*/\1/p' <<<"$before" | cat - <(echo "$before") | sort -u)
done
grep -q '^hooks/attribute/' <<<"$reached" || fail "includes are not being followed"
if grep -E '^(hooks/record|sim/(model|subject|live))/' <<<"$reached"; then fail "a checker can see what it checks"; fi
if grep -rnE '#include "hooks/record/' sim/model; then fail "the model can see the recorder"; fi
