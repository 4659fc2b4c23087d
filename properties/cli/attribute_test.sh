#!/bin/bash
# The choice of rule, the report on ambiguous patterns, and names that must stay text.
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/common.sh"
tpcb=$corpus/traces/tpcb-prepared.csv.gz

# In this trace every client read that the patch charges to a statement is an A7.
read -r client_ns share < <(gzip -dc "$corpus/traces/tpcb-prepared.expected.csv.gz" | awk -F, '
  NR > 1 && $3 != "" { all += $9; if ($6 == "Client") client += $9 }
  END { printf "%.0f %.1f%%\n", client * 1000, 100 * client / all }')
expect_status 0 waitlab attribute "$tpcb"
expect_text out 'Rule: reference, because the trace lacks'
grep -qE "^  A7 .* $share " out || fail "no A7 with $share"
expect_status 0 waitlab attribute "$tpcb" --format json
expect_json ".rule == \"reference\" and .ambiguous.A7.total_ns == $client_ns"
expect_json "[.charges[].ambiguous_ns.A7] | add == $client_ns"
expect_refusal 'needs the scope and link columns' waitlab attribute "$tpcb" --rule exact

{
  echo 'owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth'
  echo '1,0,1000,Query,Idle,0,0,0'
  echo '1,1,2000,Query,ExecStart,0,5,0'
  echo '1,2,4000,Extension,=1+1,1,0,0'
  printf '1,3,9000,Extension,\033[2J\377,4,0,0\n'
  echo '1,4,9000,Query,TxnCommit,0,0,0'
} >names.csv
expect_status 0 waitlab attribute names.csv --format csv
expect_text out ",Extension,'=1+1,"
for command in attribute explain; do
  expect_status 0 waitlab "$command" names.csv
  expect_text out 'Extension:\x1b[2J\xff'
  expect_status 0 waitlab "$command" names.csv --format json
  expect_json '[.statements[0].waits[].wait] == ["Extension:\u001b[2J\ufffd", "Extension:=1+1"]'
done

# A statement runs for 9 us, 7 of them in a read, and is cancelled.
cat >scoped.csv <<'END'
owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth,scope,link
1,0,1000,Client,ClientRead,1,0,0,idle,
1,1,2000,Query,ExecStart,0,5,0,execute,1
1,2,9500,IO,DataFileRead,7,0,0,execute,1
1,3,9800,Query,ErrorResponse,0,5,0,execute,1
1,4,10000,Query,TxnAbort,0,0,0,commit,1
1,5,10000,Query,MessageEnd,0,0,0,commit,1
END
expect_status 0 waitlab attribute scoped.csv
expect_text out 'Rule: exact, because the trace has'
expect_text out 'query 5 (failed)'
expect_status 0 waitlab attribute scoped.csv --format csv
expect_text out '1,1,1,5,execute,IO,DataFileRead,1,7'
expect_status 0 waitlab attribute scoped.csv --format csv --rule reference
expect_text out '1,1,1,5,statement,IO,DataFileRead,1,7'
expect_status 0 waitlab attribute scoped.csv --format json
expect_json '.executions | map([.elapsed_ns, .uncovered_ns, .failed]) == [[9000, 2000, true]]'
expect_status 0 waitlab explain scoped.csv --format json
expect_json '.rule == "exact" and .aborted == 1 and .statements[0].failed'
