// What readers of rings were given, against what was written.
#include <algorithm>

#include "hooks/trace/trace.h"
#include "sim/check/checkers.h"

namespace waitlab::sim {
namespace {

bool is_copy_of(const waitlab_record& record, const Entry& entry) {
  if (record.timestamp_ns != entry.timestamp_ns &&
      record.timestamp_ns != entry.other_timestamp_ns) {
    return false;
  }
  if (entry.kind == RecordKind::kOtherMarker) return record.kind > WAITLAB_IDLE_IN_TRANSACTION;
  return record.kind == static_cast<uint8_t>(entry.kind) && record.detail == entry.detail &&
         record.value == entry.value;
}

std::string record_text(const waitlab_record& record) {
  const auto kind = static_cast<RecordKind>(record.kind);
  const std::string what =
      kind == RecordKind::kWait         ? "a wait of " + std::to_string(record.value) + " ns"
      : kind < RecordKind::kOtherMarker ? std::string(marker_name(kind))
                                        : "kind " + std::to_string(record.kind);
  return "at position " + std::to_string(record.position) + ' ' + what + " with timestamp " +
         std::to_string(record.timestamp_ns);
}

// Entries that may be missing blur which entry a position holds, so this keeps every answer that
// is still possible, as the index of the next entry.
class Alignment {
 public:
  Alignment(const std::vector<Entry>& entries, uint64_t first_position, Tick until)
      : entries_(entries), position_(first_position), until_(until) {}

  bool accept(const waitlab_record& record) {
    const uint64_t skipped = record.position - position_;
    scratch_.clear();
    for (const size_t from : next_) {
      uint64_t required = 0;
      for (size_t i = from; i < entries_.size() && required <= skipped; ++i) {
        if (i - from >= skipped && entries_[i].born < until_ && is_copy_of(record, entries_[i]) &&
            std::find(scratch_.begin(), scratch_.end(), i + 1) == scratch_.end()) {
          scratch_.push_back(i + 1);
        }
        required += entries_[i].is_required() ? 1 : 0;
      }
    }
    next_.swap(scratch_);
    position_ = record.position + 1;
    return !next_.empty();
  }

  // The lowest that the ring's head can have been at `tick`, or the position after the last record.
  [[nodiscard]] uint64_t head_min(Tick tick) const {
    const size_t from = *std::max_element(next_.begin(), next_.end());
    return position_ +
           std::count_if(entries_.begin() + static_cast<ptrdiff_t>(from), entries_.end(),
                         [&](const Entry& it) { return it.is_required() && it.settled < tick; });
  }

 private:
  const std::vector<Entry>& entries_;
  uint64_t position_;
  Tick until_;
  std::vector<size_t> next_ = {0};
  std::vector<size_t> scratch_;
};

// Positions and counts alone. Returns what is wrong, or nothing.
std::string miscount(const TraceVisit& visit, RingShape shape, uint64_t head_max) {
  const waitlab_trace_read& read = visit.read;
  const bool resumes = visit.from.ring_id == read.next.ring_id;
  if (read.first != (resumes ? visit.from.position : shape.first_position)) {
    return "starts at position " + std::to_string(read.first) + ", which is not its cursor's";
  }
  if (read.next.position - read.first != visit.records.size() + read.lost_count ||
      read.next.position < read.first) {
    return "moves from position " + std::to_string(read.first) + " to " +
           std::to_string(read.next.position) + " with " + std::to_string(visit.records.size()) +
           " records read and " + std::to_string(read.lost_count) + " lost";
  }
  if (read.next.position > head_max) return "moves past everything that was written";
  // The newest lost position lies just before the unbroken run of records that ends the read.
  uint64_t after_loss = read.next.position;
  for (size_t i = visit.records.size(); i > 0 && visit.records[i - 1].position + 1 == after_loss;
       --i) {
    --after_loss;
  }
  if (read.lost_count != 0 && after_loss + shape.capacity > head_max) {
    return "reports position " + std::to_string(after_loss - 1) + " lost, but nothing overwrote it";
  }
  return "";
}

void probe_read(const TraceVisit& visit, const TrueRing& ring, RingShape shape,
                Findings& findings) {
  const waitlab_trace_read& read = visit.read;
  const bool resumes = visit.from.ring_id == read.next.ring_id;
  findings.reach(Probe::kRingOverwritten, read.lost_count != 0);
  findings.reach(Probe::kCursorResumed, resumes && !visit.records.empty());
  findings.reach(Probe::kCursorOutlivedRing, !resumes && visit.from.ring_id != 0);
  findings.reach(Probe::kOrphanRead, read.orphaned && visit.reader != kNobody);
  if (visit.records.empty()) return;
  const uint64_t oldest = visit.records.front().position;
  const uint64_t newest = visit.records.back().position;
  findings.reach(Probe::kReaderLapped, newest - oldest + 1 != visit.records.size());
  findings.reach(Probe::kStampWrapped, oldest >> 31 != newest >> 31);
  // A full ring that gives one record too few, with none lost after them, is being written.
  findings.reach(Probe::kRecordPending,
                 read.lost_count != 0 && newest + 1 == read.next.position &&
                     visit.records.size() + 1 == shape.capacity &&
                     visit.records.size() < read.record_capacity &&
                     read.next.position - shape.first_position < ring.entries.size());
}

void check_identity(const TraceVisit& visit, const TrueRing& ring, Findings& findings) {
  if (visit.read.owner_pid != ring.pid) {
    findings.violate(Invariant::kRingIdentity, "shows pid " + std::to_string(visit.read.owner_pid) +
                                                   " for the ring of " + std::to_string(ring.pid));
  }
  const bool may_be_orphan = ring.orphaned.began < visit.when.returned;
  const bool must_be_orphan = ring.orphaned.before(visit.when) && !visit.saw_stale;
  if (visit.read.orphaned ? !may_be_orphan : must_be_orphan) {
    findings.violate(Invariant::kRingIdentity, "is wrong about whether the ring is an orphan");
  }
}

// A read that overlaps a change of rings passes if it is right about either.
void check_visit(const Evidence& evidence, const TraceVisit& visit,
                 std::vector<std::pair<const TrueRing*, const TraceVisit*>>& identified,
                 Findings& findings) {
  const Settings& settings = evidence.scenario.settings;
  const RingShape shape = {settings.ring_records, settings.first_position};
  Findings best;
  best.violate(Invariant::kRingIdentity, "finds a ring where there is none");
  const TrueRing* only = nullptr;
  size_t candidate_count = 0;
  for (const TrueRing& ring : evidence.slots[visit.slot].rings) {
    if (!ring.may_be_seen_by(visit)) continue;
    only = ++candidate_count == 1 ? &ring : nullptr;
    Findings attempt;
    check_identity(visit, ring, attempt);
    check_ring_read(visit, ring, shape, attempt);
    if (!attempt.violation) probe_read(visit, ring, shape, attempt);
    if (best.violation) best = std::move(attempt);
  }
  for (const auto& [ring, earlier] : identified) {
    if (only != nullptr && earlier->slot == visit.slot &&
        (ring == only) != (earlier->read.next.ring_id == visit.read.next.ring_id)) {
      best.violation = {Invariant::kRingIdentity, "has a ring id that does not tell rings apart"};
    }
  }
  if (only != nullptr) identified.emplace_back(only, &visit);
  findings.probes |= best.probes;
  if (best.violation) {
    findings.violate(best.violation->invariant,
                     evidence.describe(visit) + ' ' + best.violation->detail);
  }
}

}  // namespace

void check_ring_read(const TraceVisit& visit, const TrueRing& ring, RingShape shape,
                     Findings& findings) {
  const std::vector<Entry>& entries = ring.entries;
  Alignment alignment(entries, shape.first_position, visit.when.returned);
  uint64_t position = std::max(visit.read.first, shape.first_position);
  for (const waitlab_record& record : visit.records) {
    if (record.position >= position && record.position < visit.read.next.position &&
        alignment.accept(record)) {
      position = record.position + 1;
      continue;
    }
    const bool happened = std::any_of(entries.begin(), entries.end(), [&](const Entry& entry) {
      return is_copy_of(record, entry);
    });
    if (!happened) {
      return findings.violate(Invariant::kRecordIntact,
                              "has " + record_text(record) + ", which is torn or never happened");
    }
    return findings.violate(Invariant::kRecordsInOrder,
                            "has " + record_text(record) +
                                ", which belongs elsewhere: it is from another lap or a duplicate, "
                                "or something before it is missing");
  }

  const uint64_t head_max =
      shape.first_position + std::count_if(entries.begin(), entries.end(), [&](const Entry& entry) {
        return entry.born < visit.when.returned;
      });
  if (std::string wrong = miscount(visit, shape, head_max); !wrong.empty()) {
    return findings.violate(Invariant::kRecordsConserved, std::move(wrong));
  }
  // A writer that laps the reader may leave even the newest position looking unfinished.
  const uint64_t head_min = alignment.head_min(visit.when.began);
  const uint64_t slack = head_min + shape.capacity <= head_max ? 1 : 0;
  if (!visit.saw_stale && visit.records.size() < visit.read.record_capacity &&
      visit.read.next.position + slack < head_min) {
    findings.violate(Invariant::kRecordsConserved,
                     "stops at position " + std::to_string(visit.read.next.position) +
                         ", though records up to " + std::to_string(head_min) + " were due");
  }
}

void check_rings(const Evidence& evidence, Findings& findings) {
  std::vector<std::pair<const TrueRing*, const TraceVisit*>> identified;
  for (const TraceVisit& visit : evidence.run.history.trace_reads) {
    if (visit.when.returned == kNeverTick) continue;
    if (visit.result == WAITLAB_OK) {
      check_visit(evidence, visit, identified, findings);
      continue;
    }
    if (visit.result == WAITLAB_BUSY && overlaps_a_call(evidence.run, visit)) continue;
    for (const TrueRing& ring : evidence.slots[visit.slot].rings) {
      if (!ring.must_be_seen_by(visit)) continue;
      findings.violate(Invariant::kRingIdentity, evidence.describe(visit) + " finds no ring");
    }
  }
  for (const Visit& sweep : evidence.run.history.sweeps) {
    findings.reach(Probe::kOrphanSwept,
                   sweep.result == WAITLAB_OK && sweep.when.returned != kNeverTick);
  }
}

}  // namespace waitlab::sim
