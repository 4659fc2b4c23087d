// Every record that is read is, field for field, one that happened.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property record_intact() {
  const auto check = [](const RingRead& /*read*/, const RingRead::Match& match) -> std::string {
    const auto is_original = [&](const Entry& entry) { return is_copy_of(*match.misfit, entry); };
    if (match.misfit == nullptr || std::ranges::any_of(match.ring->entries, is_original)) return "";
    return "has " + record_text(*match.misfit) + ", which is torn or never happened";
  };
  return {"record-intact",
          [=](const Evidence& evidence) { return evidence.each_ring_read(check); }};
}

}  // namespace waitlab::sim
