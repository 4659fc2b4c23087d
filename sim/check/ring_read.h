// One read of a ring, set beside each ring that it may have been of.
#pragma once

#include "sim/check/truth.h"

namespace waitlab::sim {

bool is_copy_of(const waitlab_record& record, const Entry& entry);
// "duration 5, where 7 was due", for each field that differs.
std::string differences(const waitlab_record& record, const Entry& entry,
                        const EventCatalog& events);

struct RingRead {
  struct Match {
    const TrueRing* ring;
    bool has_identity;  // The read is right about its pid, and about whether it is an orphan.
    const waitlab_record* misfit = nullptr;  // The first record that cannot be where it is.
    // The rest are set only if there is none.
    std::vector<uint32_t> entries;  // By record, the index of its entry.
    bool is_ambiguous = false;      // Other entries would fit as well.
    Bounds head;                    // The ring's, from the read's beginning to its end.
  };

  // REQUIRES: the visit returned WAITLAB_OK.
  RingRead(const Visit& the_visit, const SlotTruth& truth);

  // A read that overlaps a change of rings is right if it is right about either. This is the match
  // that gets furthest, or null if none has the identity.
  [[nodiscard]] const Match* best() const;

  const Visit* visit;
  const visit::Trace* got;
  std::vector<Match> matches;
};

}  // namespace waitlab::sim
