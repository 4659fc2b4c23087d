// The wait word holds the event after a start, and 0 after an end.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property wait_published() {
  const auto check = [](const Call& call) {
    return call.wrong_wait_word ? "left the wrong event published" : "";
  };
  return {"wait-published",
          [=](const Evidence& evidence) { return evidence.each_timed_call(check); },
          /*applies_if_cut_short=*/true};
}

}  // namespace waitlab::sim
