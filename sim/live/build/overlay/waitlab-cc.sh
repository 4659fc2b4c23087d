#!/bin/sh
# Stands in for the compiler in an extension's Makefile. The overlay headers go before the Makefile's
# own flags, and ours go after them, so both win.
overlay=$(dirname "$0")
compiler=$WAITLAB_CC
if [ "$1" = --c++ ]; then
  compiler=$WAITLAB_CXX
  shift
fi

# The server's warning options are for the compiler that built it, and this one may not know them.
for word; do
  shift
  case $word in
    -W[alp],*) set -- "$@" "$word" ;;
    -W*) ;;
    *) set -- "$@" "$word" ;;
  esac
done

case " $* " in
  *" -c "* | *" -E "* | *" -S "*)
    exec "$compiler" -I "$overlay" -idirafter "$overlay/fallback" -include "$overlay/prelude.h" \
      "$@" "@$overlay/compile.flags" ;;
  *" -shared "*)
    exec "$compiler" "$@" "@$overlay/link.flags" ;;
  *)
    # A program that the folder also builds. Nobody runs it, and it lacks the runtime.
    exec "$compiler" "$@" -Wl,--unresolved-symbols=ignore-all ;;
esac
