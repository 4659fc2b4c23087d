#!/usr/bin/env bash
# Uses waitlab as an outsider would: from the .deb, and from a git URL. Takes the build folder.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
checkout=$(realpath "$here/../..")
build=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cpack --config "$build/CPackConfig.cmake" -B "$scratch/package" >/dev/null
dpkg-deb --extract package/waitlab*.deb root
cmake --install "$build" --prefix "$scratch/prefix" >/dev/null

for prefix in "$scratch/root/usr" "$scratch/prefix"; do
  "$prefix/bin/waitlab" run "$prefix/share/waitlab/corpus/ambiguities/a04-pipelined-parse.scn" \
    --format json | jq -e '.rules.reference.wrong_ns == 4000000' >/dev/null
  grep -q -- 'ring\\-records' "$prefix/share/man/man1/waitlab.1"
done

# The installed command finds the installed extension.
root/usr/bin/waitlab conform root/usr/share/waitlab/corpus/ambiguities/a04-pipelined-parse.scn

# shellcheck source=../../packaging/waitlab.bash
source "$scratch/prefix/share/bash-completion/completions/waitlab"
completion() {
  COMP_WORDS=("$scratch/prefix/bin/waitlab" "$@")
  COMP_CWORD=$#
  _waitlab
  echo "${COMPREPLY[*]}"
}
[[ $(completion hu) == hunt && $(completion replay --ri) == --ring-records ]]
[[ $(completion attribute --rule e) == exact ]]

build_consumer() {
  cmake -S "$here/consumer" -B "$1" -G Ninja "${@:2}" >/dev/null
  cmake --build "$1" >/dev/null
  "$1/consumer"
}
build_consumer installed -DCMAKE_PREFIX_PATH="$scratch/root/usr"
# hooks/ alone must ask for none of the test-bed's libraries.
build_consumer fetched -DWAITLAB_URL="file://$checkout" -DWAITLAB_TAG="$(git -C "$checkout" rev-parse HEAD)" \
  --no-warn-unused-cli -DCMAKE_DISABLE_FIND_PACKAGE_{absl,Boost,CLI11,GTest,ZLIB,nlohmann_json}=ON
# A property of one's own, under ctest, under explore and as a fuzzer.
cp -r prefix/share/doc/waitlab/examples/library own
cmake -S own -B own/build -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" -DCMAKE_CXX_COMPILER=clang++ >/dev/null
cmake --build own/build >/dev/null
RC_PARAMS=seed=1 ctest --test-dir own/build --output-on-failure >own.log && exit 1
grep -q 'OK.*LosesNothingWhileItHasRoom' own.log
awk '/^# nothing-is-lost/ { on = 1 } /^[A-Z[]/ { on = 0 } on' own.log >own.scn
(($(grep -cv '^#\|^$' own.scn) <= 4))
own=(--properties own/build/complete.so --format json)
{ prefix/bin/waitlab run own.scn "${own[@]}" || true; } | jq -e '.failures[0].invariant == "nothing-is-lost"' >/dev/null
{ prefix/bin/waitlab explore "${own[@]}" 2>/dev/null || true; } | jq -e '.failures[0].invariant == "nothing-is-lost"' >/dev/null
own/build/complete_fuzzer -seed=1 -runs=1000000 2>own.log && exit 1
grep -q 'FAILED nothing-is-lost' own.log
prefix/bin/waitlab shrink crash-* "${own[@]}" | jq -e '.invariant == "nothing-is-lost"' >/dev/null

echo "the package works, installed and fetched"
