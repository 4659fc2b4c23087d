// Every record that is read is, field for field, one that happened.
#include <absl/strings/str_cat.h>

#include "sim/check/evidence.h"
#include "sim/history/describe.h"

namespace waitlab::sim {
namespace {

// The entry at the record's position, or the likeliest of those that may be there.
const Entry* entry_meant_by(const waitlab_record& record, const TrueRing& ring,
                            const EventCatalog& events) {
  const Entry* best = nullptr;
  ptrdiff_t best_count = PTRDIFF_MAX;
  Bounds position = ring.position;
  for (const Entry& entry : ring.entries) {
    if (position.hold(record.position)) {
      const ptrdiff_t count = std::ranges::count(differences(record, entry, events), ';');
      if (count < best_count) best = &entry, best_count = count;
    }
    position.add(1, entry.is_required());
  }
  return best;
}

std::string tear_in(const RingRead::Match& match, const EventCatalog& events) {
  const auto is_original = [&](const Entry& entry) { return is_copy_of(*match.misfit, entry); };
  if (match.misfit == nullptr || std::ranges::any_of(match.ring->entries, is_original)) return "";
  const waitlab_record& record = *match.misfit;
  const Entry* meant = entry_meant_by(record, *match.ring, events);
  return absl::StrCat(
      "has at position ", record.position, " a record that is torn or never happened: ",
      meant != nullptr ? differences(record, *meant, events) : describe(record, events));
}

}  // namespace

Property record_intact() {
  return {"record-intact", [](const Evidence& evidence) {
            return evidence.each_ring_read([&](const RingRead&, const RingRead::Match& match) {
              return tear_in(match, evidence.scenario.events);
            });
          }};
}

}  // namespace waitlab::sim
