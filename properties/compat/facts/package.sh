#!/usr/bin/env bash
# The release's examples, built against this build's installed package, and what that package holds.
release=$3
# shellcheck source=properties/cli/common.sh
source "$(dirname "$0")/../../cli/common.sh"

cmake --install "$(dirname "$(command -v waitlab)")/.." --prefix "$scratch/prefix" >&2
for example in consumer subject; do
  cmake -S "$release/$example" -B "$example" -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" >&2
  cmake --build "$example" >&2
done
consumer/consumer && echo "the consumer works"
prefix/bin/waitlab explore --subject subject/tiny_recorder.so --seeds 1..100 --jobs 1 >&2 &&
  echo "the subject works"

(cd prefix && find bin include share/man share/bash-completion -type f -printf 'file %p\n')
grep -rhoP '^add_library\(\Kwaitlab::\w+' prefix/lib*/cmake | sed 's/^/target /'
grep -rhoP '^function\(\Kwaitlab_\w+' prefix/lib*/cmake | sed 's/^/function /'

# A header is of use only if all that it includes was installed too.
(cd prefix/include && find . -name '*.h' -printf '#include "%P"\n') >all.cc
c++ -std=c++20 -fsyntax-only -Iprefix/include -Iprefix/include/waitlab all.cc && echo "the headers compile"
