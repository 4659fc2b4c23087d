# shellcheck shell=bash
# Sourced by scripts whose first two arguments are the waitlab binary and a pg_config. It adds to
# the command-line tests' common.sh: throwaway servers, each on a socket in its own folder.
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
modules=$(dirname "$(realpath "$1")")/../lib/postgresql
pg_config=$(realpath "$(command -v "$2")")
# shellcheck source=properties/cli/common.sh
source "$here/../cli/common.sh"

PATH=$("$pg_config" --bindir):$PATH
major=$("$pg_config" --version | grep -o '[0-9]\+' | head -n 1)
unset "${!PG@}"
export PGUSER=postgres PGDATABASE=postgres PGHOST=$scratch/main

# PostgreSQL refuses to run as root.
as_server=()
if [[ $EUID == 0 ]]; then
  as_server=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
  chown nobody "$scratch"
fi

stop_everything() {
  local pid_file
  # shellcheck disable=SC2046 # One word for each job.
  kill $(jobs -p) 2>/dev/null || true
  for pid_file in "$scratch"/*/postmaster.pid; do
    [[ ! -e $pid_file ]] || "${as_server[@]}" pg_ctl stop -s -m immediate -D "${pid_file%/*}" || true
  done
  wait
  rm -rf "$scratch"
}
trap stop_everything EXIT

# start_server NAME SETTING...: a new cluster in $scratch/NAME, with its log in NAME.log.
start_server() {
  local name=$1
  shift
  [[ -e pg_waitlab.so ]] || install -m 644 "$modules/$major/pg_waitlab.so" .
  "${as_server[@]}" initdb --no-sync --no-locale --auth=trust --username=postgres "$name" >/dev/null
  printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$scratch/$name'" \
    "dynamic_library_path = '$scratch:\$libdir'" "$@" >>"$name/postgresql.conf"
  "${as_server[@]}" pg_ctl start -s -D "$name" -l "$name.log" || return
  if [[ $* == *pg_waitlab* ]]; then
    sql -h "$scratch/$name" -f "$modules/pg_waitlab--0.1.sql"
    for update in "$modules"/pg_waitlab--*--*.sql; do
      [[ ! -e $update ]] || sql -h "$scratch/$name" -f "$update"
    done
  fi
}

sql() {
  psql -X -q -A -t -v ON_ERROR_STOP=1 "$@"
}

# expect_sql EXPECTED STATEMENT...: the last line that the statements print, in one session.
expect_sql() {
  local expected=$1 actual
  shift
  actual=$(printf '%s;\n' "$@" | sql | tail -n 1) || fail "an error in: $*"
  [[ $actual == "$expected" ]] || fail "'$actual', not '$expected', from: $*"
}

# await_sql QUERY: until it is true.
await_sql() {
  for _ in {1..1200}; do
    [[ $(sql -c "$1" 2>/dev/null) != t ]] || return 0
    sleep 0.05
  done
  fail "never true: $1"
}

# start_sleeper ROLE: a session that has slept once and is in the first of two long sleeps. Sets
# $sleeper to its pid.
start_sleeper() {
  PGAPPNAME=sleeper-$1 psql -X -q -U "$1" -c 'SELECT pg_sleep(0.01)' -c 'SELECT pg_sleep(600)' \
    -c 'SELECT pg_sleep(600)' >/dev/null 2>&1 &
  local it="FROM pg_stat_activity WHERE application_name = 'sleeper-$1'"
  await_sql "SELECT wait_event = 'PgSleep' AND query LIKE '%600%' $it"
  sleeper=$(sql -c "SELECT pid $it")
  export sleeper
}

# hold STATEMENT...: a session that runs them in a transaction, and is idle in it until `release`.
# Sets $holder to its pid.
hold() {
  rm -f released
  { printf '%s;\n' BEGIN "$@" && until [[ -e released || ! -e $scratch ]]; do sleep 0.05; done; } |
    PGAPPNAME=holder sql >/dev/null &
  local it="FROM pg_stat_activity WHERE application_name = 'holder'"
  await_sql "SELECT state = 'idle in transaction' AND query = \$\$${*: -1};\$\$ $it"
  holder=$(sql -c "SELECT pid $it")
  export holder
}

release() {
  touch released
  await_sql "SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'holder'"
}

# await_lock_waits COUNT SECONDS: until so many have waited so long.
await_lock_waits() {
  await_sql "SELECT count(*) >= $1 FROM pg_locks WHERE waitstart < clock_timestamp() - interval '$2 s'"
}
