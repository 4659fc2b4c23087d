# shellcheck shell=bash
# Sourced by each test, whose one argument is the waitlab binary. It puts that binary on PATH, sets
# $tests and $corpus, and moves to a scratch folder that is removed on exit.
set -euo pipefail

PATH=$(dirname "$(realpath "$1")"):$PATH
tests=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
corpus=$(realpath "$tests/../../corpus")
export tests corpus
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

skip() {
  echo "SKIPPED: $*"
  exit 77
}

# expect_status STATUS COMMAND...: leaves the command's output in the files out and err.
expect_status() {
  local expected=$1 status=0
  shift
  "$@" >out 2>err || status=$?
  [[ $status == "$expected" ]] || fail "$* exited $status, not $expected: $(cat err)"
}

# expect_text FILE TEXT
expect_text() {
  grep -qF -- "$2" "$1" || fail "no '$2' in: $(head -c 4000 "$1")"
}

# expect_refusal TEXT COMMAND...: status 2, TEXT in the message, and no result.
expect_refusal() {
  local text=$1
  shift
  expect_status 2 "$@"
  expect_text err "$text"
  [[ ! -s out ]] || fail "$* printed a result although it failed"
}

# expect_json FILTER: the jq filter is true of the file out.
expect_json() {
  command -v jq >/dev/null || skip "jq is not installed"
  jq -e "$1" out >/dev/null || fail "not true: $1"
}
