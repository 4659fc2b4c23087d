# shellcheck shell=bash
# For the topics that hold a command to its JSON.

# keys COMMAND ARGUMENT...: keys that are the names of waits are data, and are left out.
keys() {
  local status=0
  waitlab "$@" --format json >out || status=$?
  echo "$1 can exit with $status"
  jq -r --arg command "$1" 'paths(scalars != null) as $path | "\($command) "
    + ($path | map(if type == "number" then "[]" elif test(":|^CPU$") then ".*" else ".\(.)" end) | add)
    + " \(getpath($path) | type)"' out
}
