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

keys run "$release/live/stated.scn" --extension extension --pg-config "$pg_config"
echo "stated: $(jq -c '[.failures[].invariant]' out)"

# A schedule fits only the build of the server that it was found on, so this one searches.
keys explore "$release/live/no-barrier.scn" --seeds 1..5000 --jobs 1 --no-shrink \
  --extension faulty --pg-config "$pg_config"
echo "no-barrier: $(jq '.failures | length' out) failure"
