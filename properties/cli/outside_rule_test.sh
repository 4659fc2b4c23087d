#!/usr/bin/env bash
# `hunt` and `run` with other people's rules.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

printf '%s\n' 'statement s select' '  execute IO:DataFileRead 1ms times 25' 'client app' '  loop 6' \
  '  query s' '  pause 5ms' '  end' >pauses.scn

# rule PROGRAM [FORMAT]: an awk rule that sums waits by `to`, which PROGRAM sets for each row.
rule() {
  cat <<AWK
awk -F, 'BEGIN { last = "<unattributed>" } NR > 1 { $1 }
  NR > 1 && \$4 != "Query" { us[\$1 "," to "," \$5] += \$6 }
  \$5 ~ /^(Query|Exec|Utility)Start/ { last = \$2; if (!first) first = \$2 }
  END { print "owner_pid,bucket,wait_event,total_time_us"
    for (key in us) printf "%s,${2-%.3f}\\n", key, us[key] }'
AWK
}
# shellcheck disable=SC2016 # These are awk's fields.
by_name='to = $5 == "ClientRead" ? "<idle>" : last'

echo "a rule that gives totals sees the real names, however many waits a total holds"
for format in %.3f %.0f; do
  expect_status 0 waitlab run pauses.scn --rule-command "$(rule "$by_name" $format)" --format json
  expect_json '.rules.outside | .wrong_ns == 0 and .unknown_ns == 0'
done
expect_status 0 waitlab run pauses.scn --rule-command "$(rule 'to = last')" --format json
expect_json '.rules.outside | .wrong_ns == 30000000 and .unknown_ns == 50000'

echo "a rule that gives none, or that fails on them, gets numbered names"
all_idle="awk -F, 'NR == 1 { print \"bucket,wait_event\" } NR > 1 && \$4 != \"Query\" { print \"<idle>,\" \$5 }'"
for command in "$all_idle" "cat >given; grep -q ,w0, given && $all_idle given"; do
  expect_status 0 waitlab run pauses.scn --rule-command "$command" --format json
  expect_json '.rules.outside.wrong_ns == 150000000'
done

echo "each description is true of its example"
# shellcheck disable=SC2016
for command in "$all_idle" "$(rule "$by_name")" "$(rule 'to = first ? first : "<idle>"')" \
  "$(rule 'to = "<background>"')" "$(rule 'to = $4 == "IO" ? "<no-statement>" : last')"; do
  expect_status 0 waitlab hunt --rule-command "$command" --exhaustive 1 --jobs 1 --format json
  expect_json '.classes != []'
  mv out found.json
  for name in $(jq -r '.classes[].name' found.json); do
    jq --arg name "$name" '.classes[] | select(.name == $name)' found.json >kind.json
    jq -r .scenario kind.json >example.scn
    expect_status 0 waitlab run example.scn --rule-command "$command" --format json
    # shellcheck disable=SC2016 # These are jq's variables.
    jq -e --slurpfile kind kind.json '($kind[0].summary
      | capture(" on (?<event>.*)\\. The true owner is (?<truth>.*), but the rule says (another )?(?<answer>.*)\\.")) as $it
      | .rules.outside.wrong_ns + .rules.outside.unknown_ns > 0
        and any(.waits[]; .event == $it.event and .truth == $it.truth and .rules.outside.answer == $it.answer)' \
      out >/dev/null || fail "$name is not as $(jq .summary kind.json) says"
    echo "$name"
  done
done

echo "a rule has a time limit, which ends all that it has started"
expect_refusal "ran for over the limit of 1 s" waitlab hunt --seeds 1 --rule-seconds 1 \
  --rule-command 'sleep 600 & echo $! >started; wait'
[[ $(cut -d' ' -f3 "/proc/$(cat started)/stat" 2>/dev/null) != S ]] || fail "it lives on"

echo "an interrupt keeps the results"
waitlab hunt --seeds 1..100000 --jobs 1 --format json >out --rule-command \
  "echo >>runs; [ \$(wc -l <runs) -lt 60 ] || { touch stuck; sleep 600; }; $all_idle" &
until [[ -e stuck ]]; do
  kill -0 $! || fail "it stopped by itself"
  sleep 0.05
done
kill -TERM $!
wait $!
expect_json '.interrupted and .classes != []'
