// The checkers, one for each part of the recorder. check.h runs them all.
#pragma once

#include "sim/check/oracle.h"

namespace waitlab::sim {

struct Evidence {
  const Scenario& scenario;
  const Run& run;
  std::vector<SlotTruth> slots;

  // "reader's read of writer", to begin a message with.
  [[nodiscard]] std::string describe(const Visit& visit) const {
    const std::string of = " read of " + scenario.slot_name(visit.slot);
    return visit.reader == kNobody ? "the last" + of : scenario.slot_name(visit.reader) + "'s" + of;
  }
};

void check_conduct(const Evidence& evidence, Findings& findings);
void check_rings(const Evidence& evidence, Findings& findings);
void check_statistics(const Evidence& evidence, Findings& findings);
void check_totals(const Evidence& evidence, Findings& findings);
void check_io(const Evidence& evidence, Findings& findings);

// One read against one ring. The violation's detail says what the read did wrong.
struct RingShape {
  uint32_t capacity;
  uint64_t first_position;
};
void check_ring_read(const TraceVisit& visit, const TrueRing& ring, RingShape shape,
                     Findings& findings);

}  // namespace waitlab::sim
