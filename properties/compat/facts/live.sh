#!/usr/bin/env bash
# The release's example extension in a real server: a scenario, and a failure that the release saved.
pg_config=$(realpath "$(command -v "$2")")
release=$3
# shellcheck source=properties/compat/keys.sh
source "$(dirname "$0")/../keys.sh"
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/../../cli/common.sh"

export XDG_CACHE_HOME=$scratch/cache
tar -xzf "$release/live/extension.tar.gz"
cp -r extension faulty
sed -i -f "$release/live/no-barrier.sed" faulty/ring.c

# play SCENARIO EXTENSION
play() {
  keys run "$release/live/$1.scn" --extension "$2" --pg-config "$pg_config"
  echo "$1 in $2: $(jq -c '[.failures[].invariant]' out)"
}
play stated extension
play no-barrier faulty
keys explore --seeds 1..5 --jobs 1 --extension extension --pg-config "$pg_config"
