#!/usr/bin/env bash
# Follows docs/subjects.md outside the checkout, with an installed waitlab. Takes the build folder.
set -euo pipefail

example=$(realpath "$(dirname "$0")/../../examples/subject")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$1" --prefix "$scratch/prefix" >/dev/null
cd "$scratch"
cp -r "$example" tiny
cmake -S tiny -B build -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" \
  -DCMAKE_C_FLAGS='-std=c11 -Wall -Wextra -Werror' >/dev/null

# Builds the example as sed script $1 leaves it.
build_with() {
  sed "$1" "$example/tiny_recorder.c" >tiny/tiny_recorder.c
  cmake --build build --clean-first >build.log || { cat build.log && exit 1; }
}

# expect STATUS PATTERN ARGUMENT...
expect() {
  local status=0
  prefix/bin/waitlab "${@:3}" >output 2>&1 || status=$?
  [[ $status == "$1" ]] && grep -qE -- "$2" output && return
  echo "waitlab ${*:3}: wanted status $1 and '$2', but got $status and:"
  cat output
  exit 1
}

subject=(--subject build/tiny_recorder.so)
explore=(explore --jobs 1 --seeds 1..20000 "${subject[@]}")

build_with '/waitlab_fence(WAITLAB_RELEASE)/d'
expect 1 'FAILED record' "${explore[@]}"
failure=$(echo waitlab-failures/*.scn)
expect 1 'STALE.*tiny_recorder\.c:[0-9]+' run "$failure" "${subject[@]}"

build_with ''
expect 0 '' run "$failure" "${subject[@]}"
expect 0 ' 0 failures' "${explore[@]}"

expect 2 'absent\.so: cannot load the subject' explore --subject absent.so
build_with 's/waitlab_get_subject/get_subject/'
expect 2 'not a subject' "${explore[@]}"
build_with 's/= WAITLAB_SUBJECT_VERSION/& + 1/'
expect 2 'has interface version' "${explore[@]}"
build_with 's/= WAITLAB_HAS_TRACE/& | WAITLAB_HAS_STATISTICS/'
expect 2 'must supply read_statistics' "${explore[@]}"
build_with 's/^  self->event = event;/  __builtin_trap();\n&/'
expect 1 'FAILED no-crash' "${explore[@]}"
build_with 's/^  self->event = event;/  while (*self->info.wait_word != 0) continue;\n&/'
expect 1 'FAILED .*hung' "${explore[@]}" --no-shrink
