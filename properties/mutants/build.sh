# shellcheck shell=bash
# Builds mutants under $build/mutants. Source it from the checkout's root, with $build set.
# shellcheck source=properties/mutants/catalogue.sh
source properties/mutants/catalogue.sh

out=${build:?}/mutants
waitlab=$build/bin/waitlab
compiler=$(<"$build/properties/mutants/compiler.txt")
# Barely optimised, as most searches are shorter than a build. That is still enough for most edits
# that change nothing to give the same object code.
flags=(-std=c++20 -O1 -w -fPIC -pipe -fvisibility=hidden '-DWAITLAB_PLATFORM_BINDING="sim/subject/binding.h"')

# Parses the standard headers once for all mutants, and lists the recorder as one translation unit.
prepare_mutant_builds() {
  rm -rf "$out"
  mkdir -p "$out"
  grep -hE '^#include <[a-z_]+>' hooks/record/*.h hooks/record/*.cc | sort -u >"$out/standard.h"
  "$compiler" "${flags[@]}" -x c++-header "$out/standard.h" -o "$out/standard.h.gch"
  printf '#include <%s>\n' hooks/record/*.cc sim/subject/builtin.cc >"$out/subject.cc"
}

# Leaves $out/$1/subject.so or, for a mutant of hooks/attribute, $out/$1/search_attribution.
build_mutant() {
  local folder=$out/$1 inputs
  local compile=("$compiler" "${flags[@]}" -I "$folder" -I . -I hooks/include)
  apply_mutant "$1" "$folder" || return 1
  if [[ -d $folder/hooks/attribute ]]; then
    # The edited file comes before the libraries, so the linker never takes its original.
    mapfile -t inputs <"$build/properties/mutants/link_inputs.txt"
    "${compile[@]}" "$folder"/hooks/attribute/*.cc "${inputs[@]}" -o "$folder/search_attribution"
  else
    "${compile[@]}" -include "$out/standard.h" -shared "$out/subject.cc" \
      -o "$folder/subject.so"
  fi
}

# Runs the general search on mutant $1, from seed 1 to seed $2 or its first failure.
search_mutant() {
  if [[ -d $out/$1/hooks/attribute ]]; then
    "$out/$1/search_attribution" "$2"
  else
    "$waitlab" explore --subject "$out/$1/subject.so" --seeds "1..$2" --jobs 1 --no-shrink
  fi
}

# Runs `waitlab mutate`, with these arguments, on the files of hooks/record that make up the subject.
# The others are for a real server, and the simulator never runs them.
mutate_recorder() {
  local compile
  mkdir -p "$out/record"
  cp hooks/record/*.h hooks/record/*.cc "$out/record"
  rm "$out/record/call_timer.h"
  printf -v compile '%q ' "$compiler" "${flags[@]}" -include "$PWD/$out/standard.h"
  # shellcheck disable=SC2016  # The build's own shell expands it.
  ROOT=$PWD COMPILE=$compile "$waitlab" mutate "$out/record" \
    --build 'MAKEFLAGS= make -f "$ROOT/properties/mutants/recorder.mk"' "$@"
}
