#!/usr/bin/env bash
# The release's example of a property of one's own, built against this build's installed package.
release=$3
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/../../cli/common.sh"

cmake --install "$(dirname "$(command -v waitlab)")/.." --prefix "$scratch/prefix" >&2
cmake -S "$release/library" -B library -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" >&2
cmake --build library --target complete complete_test >&2

RC_PARAMS=seed=1 library/complete_test >out || true
grep -oP '^\[ +\K(OK|FAILED) +\] \w+\.\w+' out | sed 's/ *\]/:/'
prefix/bin/waitlab explore --properties library/complete.so --jobs 1 --format json >out || true
jq -r '"explore finds \(.failures[].invariant)"' out
