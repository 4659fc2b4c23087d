#!/usr/bin/env bash
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

# charges TRACE: calls and nanoseconds for each query id and event, by the reference rule. It owes
# nothing to `import --check`.
charges() {
  waitlab attribute "$1" --rule reference --format csv | awk -F, '
    NR == 1 { for (i = 1; i <= NF; ++i) at[$i] = i; next }
    $at["bucket"] !~ /^</ {
      key = $at["query_id"] " " $at["wait_event"]
      calls[key] += $at["calls"]; ns[key] += sprintf("%.0f", $at["total_time_us"] * 1000) }
    END { for (key in calls) printf "%s %d %.0f\n", key, calls[key], ns[key] }' | sort
}

for name in checkout pipeline tpcb-prepared patch-{exit-cleanup,first-statement-lock,parallel} \
  patch-{pipeline,tour,tpcb-simple}; do
  trace=$corpus/traces/$name.csv.gz
  expect_status 0 waitlab import "$trace" --check
  mv out "$name.scn"
  expect_text "$name.scn" "The trace shows no messages."
  expect_status 0 waitlab run "$name.scn" --trace played.csv
  charges "$trace" >given
  [[ $name == patch-exit* || $name == patch-first* || -s given ]] || fail "$name: nothing to compare"
  # A trace cannot hold the read that it ends in, but a scenario's client has to hang up.
  diff <(grep -v ClientRead given) <(charges played.csv | grep -v ClientRead) || fail "$name differs"
done
(($(grep -vc '^  series' checkout.scn) < 400)) || fail "23,859 records are not folded"

echo "waits with no marker of their own keep their place, also beside a statement with no query id"
printf '%s\n' 'query-ids off' 'statement a select' '  bind Lock:relation 1ms' \
  'statement b select' '  commit IO:WalSync 2ms' 'statement c update' '  bind Lock:tuple 3ms' \
  'client app' '  parse a a' '  parse c c' '  sync' '  pause 1ms' '  function-call b' '  pause 1ms' \
  '  bind a' '  execute' '  pause 1ms' '  sync' '  pause 1ms' '  bind c' '  pause 1ms' '  execute' \
  '  sync' >unmarked.scn
waitlab run unmarked.scn --trace own.csv >/dev/null
grep -Ev 'Complete|MessageEnd|SessionEnd' own.csv | cut -d, -f1-8 >unmarked.csv
expect_status 0 waitlab import unmarked.csv --check
expect_text out "The trace shows no messages."

echo "a search can add a reader and faults"
printf '%s\n' 'faults signal stall' 'process reader' '  poll pid868' '  sleep 1ms' '  poll pid868' >>patch-tour.scn
expect_status 0 waitlab explore patch-tour.scn --seeds 1..10 --jobs 1

echo "with our markers, scopes and links are derived again"
for trace in "$corpus"/traces/driver-*.csv.gz; do
  expect_status 0 waitlab import "$trace" --check
  expect_text err "with the same owners, scopes and links"
done
for scenario in "$corpus"/protocol/{0[4-7],1[2389],2[05],3[0359],4[129],5[05]}-*.scn; do
  waitlab run "$scenario" --trace own.csv >/dev/null
  expect_status 0 waitlab import own.csv --check
done

echo "a trace may begin and end at any record"
printf '%s\n' 'statement u update' '  parse Lock:relation 1ms' '  plan IO:DataFileRead 1ms' \
  '  execute Lock:tuple 2ms' '  commit IPC:SyncRep 3ms' 'client app' '  loop 2' '    query u' \
  '    pause 1ms' '    parse u' '    bind' '    execute' '    sync' '  end' >twice.scn
waitlab run twice.scn --trace twice.csv >/dev/null
gzip -dc "$corpus/traces/driver-psycopg.csv.gz" | grep -v '^#' | sed -n 1,80p >psycopg.csv
for trace in twice.csv psycopg.csv; do
  for cut in $(seq 2 "$(wc -l <"$trace")"); do
    sed -n "1p; $cut,\$p" "$trace" >"from-$cut.csv"
    expect_status 0 waitlab import "from-$cut.csv" --check
    head -n "$cut" "$trace" >"to-$cut.csv"
    expect_status 0 waitlab import "to-$cut.csv" --check
    # The wait that it ends in may be why it was taken.
    wait=$(tail -n 1 "to-$cut.csv" | cut -d, -f4,5 | tr , :)
    [[ $trace != twice.csv || $wait != @(Lock|IPC|IO):* ]] || expect_text out "$wait"
  done
done

echo "what is not compared is counted"
waitlab import twice.csv --check 2>&1 >/dev/null | { ! grep 'not checked'; } || fail "it is whole"
{ head -n 1 twice.csv && sed -n '/,tuple,/,$p' twice.csv; } >cut.csv
expect_status 0 waitlab import cut.csv --check
expect_text err "not checked: 4 waits that the scenario leaves out"
sed '/,relation,/q' twice.csv >cut.csv
expect_status 0 waitlab import cut.csv --check
expect_text err "not checked: the owner or query id of 1 wait,"

echo "a scope that the hooks would not write is noticed"
waitlab run "$corpus/ambiguities/a04-pipelined-parse.scn" --trace own.csv >/dev/null
sed 's/\(DataFileRead.*\),execute,.*/\1,background,/; s/\(transactionid.*\),execute,.*/\1,commit,/' own.csv >forged.csv
expect_status 1 waitlab import forged.csv --check
expect_text err "differs: pid 1001"

echo "markers in any order give a scenario that runs"
gzip -dc "$corpus/traces/vectors.csv.gz" >vectors.csv
expect_refusal "vectors.csv: its scenario would be over the limit of 200" waitlab import vectors.csv
mapfile -t pids < <(tail -n +2 vectors.csv | cut -d, -f1 | sort -nu | sed 's/^/--pid=/')
for first in 0 200 400; do
  waitlab import vectors.csv "${pids[@]:first:200}" >vectors.scn
  expect_status 0 waitlab run vectors.scn --lines 1
done

echo "backends, times and requests can be chosen"
checkout=$corpus/traces/checkout.csv.gz
expect_status 0 waitlab import "$checkout" --pid 13811 --over 20ms --check
[[ $(grep '^client' out) == "client pid13811" ]] || fail "not only that backend"
expect_text out Lock:transactionid
(($(wc -l <out) < 150)) || fail "not only the slow requests"
expect_status 0 waitlab import "$checkout" --from 1s --to 1100ms --check
count=$(grep -o '[0-9,]* waits' err | tr -dc 0-9)
((count > 50 && count < 400)) || fail "$count waits in a fiftieth of 9,274"
expect_refusal "no process 7" waitlab import "$checkout" --pid 7
expect_refusal "no record to import" waitlab import "$checkout" --from 3000s
expect_refusal "--over: 'soon' is not a duration" waitlab import "$checkout" --over soon

echo "any event's name survives"
printf '%s\n' owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth \
  '1,0,9000,LWLock,"a ""b"" #c\d",1,0,0' 1,1,19000,Buffer,BufferShared,2,0,0 >names.csv
expect_status 0 waitlab import names.csv --check
expect_text out 'wait LWLock:"a \"b\" #c\\d" 1us'
expect_text out 'wait Extension:Buffer:BufferShared 2us'
