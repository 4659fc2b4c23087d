// No record is duplicated, reordered, from another lap, or missing from the sequence.
#include <absl/strings/str_cat.h>

#include "sim/check/evidence.h"
#include "sim/history/describe.h"

namespace waitlab::sim {
namespace {

Verdict check_order(const RingRead::Match& match, const EventCatalog& events) {
  if (match.misfit == nullptr) return Verdict::held();
  Bounds position = match.ring->position;
  for (const Entry& entry : match.ring->entries) {
    if (is_copy_of(*match.misfit, entry)) {
      return Verdict::violated(absl::StrCat(
          "has ", describe(*match.misfit, events), ", at position ",
          position.against(match.misfit->position),
          ": it is from another lap, a duplicate or too early, or something before it is missing"));
    }
    position.add(1, entry.is_required());
  }
  return Verdict::unchecked("a record is torn");
}

}  // namespace

Property records_in_order() {
  return {"records-in-order", [](const Evidence& evidence) {
            return evidence.each_ring_read([&](const RingRead&, const RingRead::Match& match) {
              return check_order(match, evidence.scenario.events);
            });
          }};
}

}  // namespace waitlab::sim
