// No record is duplicated, reordered, from another lap, or missing from the sequence.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property records_in_order() {
  const auto check = [](const RingRead& /*read*/, const RingRead::Match& match) {
    if (match.misfit == nullptr) return Verdict::held();
    const auto is_original = [&](const Entry& entry) { return is_copy_of(*match.misfit, entry); };
    if (std::ranges::none_of(match.ring->entries, is_original))
      return Verdict::unchecked("a record is torn");
    return Verdict::violated("has " + record_text(*match.misfit) +
                             ", which belongs elsewhere: it is from another lap or a duplicate, "
                             "or something before it is missing");
  };
  return {"records-in-order",
          [=](const Evidence& evidence) { return evidence.each_ring_read(check); }};
}

}  // namespace waitlab::sim
