#!/bin/bash
# Loads pages in headless Chromium, with probe.js appended, and checks what that saw.
sample_page=$(realpath "$2")
probe=$(realpath "$(dirname "$0")/probe.js")
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"
command -v chromium >/dev/null || skip "chromium is not installed"

# Chromium's sandbox cannot start as root or in most containers. No host name resolves.
load() {
  { cat "$1" && echo '<script>' && cat "$probe" && echo '</script>'; } >probed.html
  HOME=$PWD chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
    --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/profile" --window-size=1200,900 \
    --enable-logging=stderr --dump-dom "file://$PWD/probed.html" >dom 2>log
  if grep -a 'CONSOLE' log; then fail "$1 wrote to the console"; fi
  sed -n '/<pre id="seen">/,$p' dom >seen
  expect_text seen 'state: ready.'
  expect_text seen 'injected: 0.'
}

waitlab explain "$corpus/traces/checkout.csv.gz" --html checkout.html >/dev/null
load checkout.html
expect_text seen '53 of 1,257 requests took over 8 ms. Lock:transactionid dominates 46 of them.'
expect_text seen 'Every record of these backends is here.'
expect_text seen 'timeline-section slowest-section statements-section waits-section.'
expect_text seen 'zoomed: true.'
expect_text seen 'tooltip: Lock:transactionid, 74.1 ms'
expect_text seen 'wrong drawn: false.'
expect_text seen 'zoomed out: true.'

# 320,000 records are more than a page holds one by one.
"$sample_page" 2000 sample.html /dev/null
(($(wc -c <sample.html) < 10000000)) || fail "the page is over 10 MB"
load sample.html
hostile="&lt;/script&gt;&lt;script&gt;document.title='run'&lt;/script&gt;&lt;!--"
expect_text seen "title: $hostile - waitlab."
expect_text seen "Extension:$hostile"
expect_text seen '=1+1 32,000'
expect_text seen 'single records only around the slowest requests'
expect_text seen 'reference: 640 waits wrong'
expect_text seen "reference: $hostile (wrong)"
expect_text seen 'wrong drawn: true.'
expect_text seen 'io-section.'

echo 'seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth' |
  waitlab explain - --html - >empty.html
load empty.html
expect_text seen 'The trace holds no whole request.'

"$sample_page" 2 /dev/null out
expect_json '[.traceEvents[] | select(.name | startswith("WRONG: </script>"))] | length == 16'
