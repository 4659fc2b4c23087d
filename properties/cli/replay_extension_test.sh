#!/usr/bin/env bash
# A saved failure that passes in a real server has been mended only if that is the same version.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

[[ $(uname -m) == x86_64 && -x $(pg_config --bindir)/postgres ]] || skip "there is no server"
export XDG_CACHE_HOME=$scratch/cache
own=$(pg_config --version | grep -o '[0-9]\+' | head -n 1)
other=$((own == 15 ? 16 : 15))

extension=(--extension "$tests/../../examples/extension")

printf '%s\n' 'client app' '  sql SELECT 1' 'check SELECT 1' >fails.scn
expect_status 1 waitlab explore fails.scn "${extension[@]}" --seeds 1..1
grep -v '^check' waitlab-failures/*.scn >mended.scn
expect_status 0 waitlab run mended.scn "${extension[@]}"
expect_text out "no longer applies"

sed "/^server/d; 2a server $other" mended.scn >elsewhere.scn
expect_status 3 waitlab run elsewhere.scn "${extension[@]}"
expect_text out "on PostgreSQL $other, and this is the extension 'wait_tracer' on PostgreSQL $own"
