// Records read plus records lost equal records written, and only overwritten ones are lost.
#include "sim/check/evidence.h"

namespace waitlab::sim {
namespace {

// Returns what is wrong, or nothing.
std::string miscount(const RingRead& it, const Evidence& evidence, Bounds head) {
  using std::to_string;
  const Settings& settings = evidence.scenario.settings;
  const uint64_t usable =
      settings.ring_records - std::min(settings.ring_records, evidence.traits.spare_slots);
  const waitlab_trace_read& read = it.got->read;
  const std::vector<waitlab_record>& records = it.got->records;
  const uint64_t next = read.next.position;
  const bool resumes = it.got->from.ring_id == read.next.ring_id;
  if (read.first != (resumes ? it.got->from.position : settings.first_position)) {
    return "starts at position " + to_string(read.first) + ", which is not its cursor's";
  }
  if (next - read.first != records.size() + read.lost_count || next < read.first) {
    return "moves from position " + to_string(read.first) + " to " + to_string(next) + " with " +
           to_string(records.size()) + " records read and " + to_string(read.lost_count) + " lost";
  }
  if (next > head.max) return "moves past everything that was written";

  // The newest lost position lies just before the unbroken run of records that ends the read.
  uint64_t after_loss = next;
  for (size_t i = records.size(); i > 0 && records[i - 1].position + 1 == after_loss; --i)
    --after_loss;
  if (read.lost_count != 0 && after_loss + usable > head.max) {
    return "reports position " + to_string(after_loss - 1) + " lost, but nothing overwrote it";
  }
  // A writer that laps the reader may leave even the newest position looking unfinished.
  const uint64_t slack = head.min + settings.ring_records <= head.max ? 1 : 0;
  // A read may stop once it has looked at as many slots as its caller has room for records.
  const uint64_t oldest =
      std::max(read.first, head.min - std::min<uint64_t>(head.min, settings.ring_records));
  const bool is_full =
      records.size() == read.record_capacity || next >= oldest + read.record_capacity;
  if (it.visit->saw_stale || is_full || next + slack >= head.min) return "";
  return "stops at position " + to_string(next) + ", though records up to " + to_string(head.min) +
         " were due";
}

void probe(const RingRead& it, const TrueRing& ring, uint32_t capacity, Probes& probes) {
  const waitlab_trace_read& read = it.got->read;
  const std::vector<waitlab_record>& records = it.got->records;
  const bool resumes = it.got->from.ring_id == read.next.ring_id;
  probes.reach(Probe::kRingOverwritten, read.lost_count != 0);
  probes.reach(Probe::kCursorResumed, resumes && !records.empty());
  probes.reach(Probe::kCursorOutlivedRing, !resumes && it.got->from.ring_id != 0);
  probes.reach(Probe::kOrphanRead, read.orphaned && it.visit->reader != kNobody);
  if (records.empty()) return;
  const uint64_t oldest = records.front().position;
  const uint64_t newest = records.back().position;
  probes.reach(Probe::kReaderLapped, newest - oldest + 1 != records.size());
  probes.reach(Probe::kStampWrapped, oldest >> 31 != newest >> 31);
  // A full ring that gives one record too few, with none lost after them, is being written.
  probes.reach(Probe::kRecordPending,
               read.lost_count != 0 && newest + 1 == read.next.position &&
                   records.size() + 1 == capacity && records.size() < read.record_capacity &&
                   read.next.position < ring.position.max + ring.entries.size());
}

Verdict check_records_conserved(const Evidence& evidence) {
  const Settings& settings = evidence.scenario.settings;
  return evidence.each_ring_read([&](const RingRead& read, const RingRead::Match& /*best*/) {
    Verdict verdict = Verdict::unchecked("a record is torn or out of place");
    for (const RingRead::Match& match : read.matches) {
      if (!match.has_identity || match.misfit != nullptr) continue;
      verdict = Verdict::violated(miscount(read, evidence, match.head));
      if (!verdict.detail.empty()) continue;
      probe(read, *match.ring, settings.ring_records, evidence.probes);
      return Verdict::held();
    }
    return verdict;
  });
}

}  // namespace

Property records_conserved() { return {"records-conserved", check_records_conserved}; }

}  // namespace waitlab::sim
