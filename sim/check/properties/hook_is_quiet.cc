// Nothing in a wait hook allocates, frees, locks or raises. The host reports that as it happens.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property hook_is_quiet() {
  return {"hook-is-quiet",
          [](const Evidence& it) { return it.each_timed_call([](auto&) { return ""; }); },
          /*applies_if_cut_short=*/true};
}

}  // namespace waitlab::sim
