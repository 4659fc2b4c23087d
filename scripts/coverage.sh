#!/usr/bin/env bash
# Replays the fuzz corpora, and nothing else, and counts the lines of production code that they
# reach. Fails below 98% in either folder. See docs/fuzzing.md.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build/coverage
percent_min=98
# The subject interface has no call for these: only a real host resumes a wait, leaves a ring for
# a later reader, or takes its collector down.
unreachable='resume|resume_wait|leave_ring|Collector::destroy|~Collector|~RingSlot|~SharedArray'

cmake --preset coverage >/dev/null
cmake --build "$build" --parallel "${JOBS:-$(nproc)}" --target fuzzers

rm -rf "$build/profiles" "$build/html"
objects=()
for corpus in corpus/fuzz/*; do
  program=$build/fuzz_targets/${corpus##*/}_fuzzer
  LLVM_PROFILE_FILE=$build/profiles/${corpus##*/}.profraw "$program" "$corpus" >/dev/null
  objects+=(-object "$program")
done
llvm-profdata merge "$build"/profiles/*.profraw -o "$build/corpora.profdata"

cover() {
  llvm-cov "$@" "${objects[@]:1}" -instr-profile "$build/corpora.profdata" \
    hooks/record hooks/attribute
}
cover show -format=html -output-dir "$build/html"
echo "hooks/record/native is the binding for real threads, which no fuzz target links."
echo "Not fuzzed either, and not counted: ${unreachable//|/, }."
echo "Each line's count is in $build/html/index.html."
cover export -format=lcov | LC_ALL=C awk -F '[:,]' -v min=$percent_min -v unreachable="$unreachable" '
  function leave_out_unreachable(path, text, number, last_line) {
    while ((getline text < path) > 0) {
      ++number
      if (text ~ "[ :](" unreachable ")[(].*[{]$") last_line = substr(text, 1, match(text, /[^ ]/) - 1) "}"
      if (last_line != "") left_out[file, number] = 1
      if (text == last_line) last_line = ""
    }
  }
  $1 == "SF" { file = $0; sub(/.*\/hooks\//, "hooks/", file); folder = file; sub(/\/[^\/]*$/, "", folder) }
  $1 == "SF" { leave_out_unreachable(file) }
  $1 == "DA" && !((file, $2) in left_out) { ++lines[folder]; if ($3 > 0) ++reached[folder]; else missed[file] = missed[file] " " $2 }
  END {
    for (file in missed) print "not reached in " file ":" missed[file] | "sort"
    close("sort")
    split("hooks/record hooks/attribute", folders, " ")
    for (i = 1; i <= 2; ++i) {
      folder = folders[i]
      percent = lines[folder] ? 100 * reached[folder] / lines[folder] : 0
      printf "%-16s %4d of %4d lines, %.1f%%\n", folder, reached[folder], lines[folder], percent
      if (percent < min) failed = 1
    }
    exit failed
  }'
