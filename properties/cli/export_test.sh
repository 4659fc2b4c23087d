#!/usr/bin/env bash
# What needs no server. postgres/export_test.sh runs reproducers.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

expect_status 0 waitlab export "$corpus/ambiguities/a04-pipelined-parse.scn" --out a04 --tap
[[ $(xargs <out) == "a04/README.txt a04/client.pl a04/schema.sql a04/t/001_reproducer.pl" ]] ||
  fail "other files: $(cat out)"
expect_text a04/README.txt "The true owner is lookup (execute)"
! grep -E '^.{73}' a04/README.txt || fail "a line is too long for a mail"
expect_refusal "must be a new or empty folder" \
  waitlab export "$corpus/ambiguities/a04-pipelined-parse.scn" --out a04

echo "what SQL cannot do is refused, and nothing is written"
refuse() {
  printf '%s\n' "${@:2}" >refused.scn
  expect_refusal "$1" waitlab export refused.scn --out refused
  [[ ! -e refused ]] || fail "it left a folder"
}
refuse "cannot do 'start IO:DataFileRead 3ms' of the statement 'first'" \
  'statement first select' '  start IO:DataFileRead 3ms' 'client app' '  query first'
refuse "cannot do 'cleanup Client:ClientWrite 3ms'" \
  'statement first select' '  cleanup Client:ClientWrite 3ms' 'client app' '  query first'
refuse "only if a Query runs it" \
  'statement first update' '  abort IO:WalWrite 3ms' 'client app' '  parse first'
refuse "cannot do 'catch-up" 'statement load copy' 'client app' '  query load' '  catch-up'

echo "the account says what stands in for a wait, and what the server needs for that"
expect_status 0 waitlab export "$corpus/ambiguities/broken-copy.scn" --out copy --tap
expect_text copy/README.txt "shows as IO:WalWrite"
expect_text copy/README.txt "wal_buffers = 32kB"
expect_text copy/t/001_reproducer.pl "wal_buffers = 32kB"

echo "a name stays text"
name="x';DROP\$q\$\\"
printf '%s\n' "statement $name select" "client app" "  query $name" >odd.scn
expect_status 0 waitlab export odd.scn --out odd
! grep DROP odd/schema.sql || fail "a name got into SQL"
perl -c odd/client.pl

echo "a schedule's steps have their source lines"
printf '%s\n' 'ring 2' 'process writer' '  wait IO:DataFileRead 1ms times 3' 'process reader' \
  '  read-trace writer' schedule '  preempt writer at 9 for reader' >race.scn
expect_status 0 waitlab export race.scn --out race
grep -qE 'hooks/record/[a-z_]+\.(cc|h):[0-9]+' race/steps.txt || fail "no source line"
expect_text race/README.txt "There is no client to run"
