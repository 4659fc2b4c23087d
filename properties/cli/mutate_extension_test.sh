#!/usr/bin/env bash
# One mutant of the example extension, in a real server.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

[[ $(uname -m) == x86_64 && -x $(pg_config --bindir)/postgres ]] || skip "there is no server"
cp -r "$tests/../../examples/extension" .
find extension -type f -exec md5sum {} + >before
expect_status 0 waitlab mutate --extension extension --seeds 1..20 --jobs 1 --format json \
  --only 'ring.c ring_read: trace.positions = palloc(capacity [-*'
expect_json '.killed == 1 and .mutants[0].seeds > 0'
find extension -type f -exec md5sum {} + | cmp - before || fail "the folder was written to"
expect_refusal excludes waitlab mutate extension --extension extension
