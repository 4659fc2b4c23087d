#!/usr/bin/env bash
# Nothing that decides a run may read a wall clock or an unseeded source, and hooks/ stands alone.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
cd "$corpus/.."

banned='<random>|<chrono>|<ctime>|random_device|BitGen|flat_hash_|\b(s?rand|time|clock_gettime|gettimeofday|getrandom)\('
grep -qE "$banned" hooks/record/native/clock.cc || fail "the pattern does not find the one real clock"
if grep -rnE "$banned" sim hooks/record hooks/attribute --exclude-dir=native --exclude-dir=conform; then
  fail "a source of nondeterminism"
fi
if grep -rnE '#include "(sim|report|cli|properties)/' hooks; then fail "hooks/ depends on the test-bed"; fi
if grep -rnE '#include "(hooks|sim/(server|scenario|check))/' sim/engine; then fail "the engine knows of PostgreSQL"; fi
if grep -rnE '#include "hooks/record/' sim/check sim/server; then fail "an oracle can see the recorder"; fi
