// A ring shows the right pid, id and orphan state, and exists just when it should.
#include "sim/check/evidence.h"

namespace waitlab::sim {
namespace {

std::string check_found(const Evidence& evidence, const RingRead& read) {
  const waitlab_trace_read& got = read.got->read;
  if (read.matches.empty()) return "finds a ring where there is none";
  if (read.best() == nullptr) {
    const int32_t pid = read.matches.back().ring->pid;
    if (got.owner_pid == pid) return "is wrong about whether the ring is an orphan";
    return "shows pid " + std::to_string(got.owner_pid) + " for the ring of " + std::to_string(pid);
  }
  for (const RingRead* other = evidence.ring_reads.data(); other != &read; ++other) {
    if (read.matches.size() == 1 && other->matches.size() == 1 &&
        other->visit->slot == read.visit->slot &&
        (other->matches[0].ring == read.matches[0].ring) !=
            (other->got->read.next.ring_id == got.next.ring_id)) {
      return "has a ring id that does not tell rings apart";
    }
  }
  return "";
}

Verdict check_ring_identity(const Evidence& evidence) {
  auto found = evidence.ring_reads.begin();
  return evidence.each_visit<visit::Trace>(
      "no ring was read", [&](const Visit& visit, auto&) -> std::string {
        if (visit.result == WAITLAB_OK) return check_found(evidence, *found++);
        if (visit.result == WAITLAB_BUSY && evidence.overlaps_a_call(visit)) return "";
        const auto is_due = [&](const TrueRing& ring) { return ring.must_be_seen_by(visit); };
        return std::ranges::any_of(evidence.slots[visit.slot].rings, is_due) ? "finds no ring" : "";
      });
}

}  // namespace

Property ring_identity() { return {"ring-identity", check_ring_identity}; }

}  // namespace waitlab::sim
