#include "sim/check/ring_read.h"

#include "hooks/trace/trace.h"

namespace waitlab::sim {
namespace {

// Entries that may be missing blur which entry a position holds, so this keeps every answer that is
// still possible.
class Alignment {
 public:
  Alignment(const TrueRing& ring, Tick until, size_t record_count)
      : entries_(ring.entries), position_(ring.position), until_(until) {
    paths_.reserve(record_count + 1);
    paths_.push_back({});
  }

  bool accept(const waitlab_record& record) {
    if (record.position < position_.min) return false;
    const uint64_t skipped_max = record.position - position_.min;
    const uint64_t skipped_min = record.position - std::min(record.position, position_.max);
    const auto end = static_cast<uint32_t>(paths_.size());
    for (uint32_t path = first_open_; path < end; ++path) {
      uint64_t required = 0;
      const uint32_t from = paths_[path].next_entry;
      for (uint32_t i = from; i < entries_.size() && required <= skipped_max; ++i) {
        const Entry& entry = entries_[i];
        if (i - from >= skipped_min && entry.born() < until_ && is_copy_of(record, entry)) {
          extend(path, i + 1, end);
        }
        required += entry.is_required() ? 1 : 0;
      }
    }
    first_open_ = end;
    position_ = {record.position + 1, record.position + 1};
    return paths_.size() > end;
  }

  void finish(RingRead::Match& match, Tick began) const {
    const auto open = std::span(paths_).subspan(first_open_);
    const uint32_t next_max = std::ranges::max(open, {}, &Path::next_entry).next_entry;
    const auto is_due = [&](const Entry& it) { return it.is_required() && it.settled < began; };
    match.head.min =
        position_.min + std::ranges::count_if(std::span(entries_).subspan(next_max), is_due);
    match.is_ambiguous = open.size() > 1;
    const Path* path = open.data();
    for (size_t record = match.entries.size(); record-- > 0; path = &paths_[path->parent]) {
      match.entries[record] = path->next_entry - 1;
      match.is_ambiguous |= path->has_other_parent;
    }
  }

 private:
  struct Path {
    uint32_t next_entry = 0;
    uint32_t parent = 0;
    bool has_other_parent = false;
  };

  void extend(uint32_t parent, uint32_t next_entry, uint32_t first_new) {
    for (Path& path : std::span(paths_).subspan(first_new)) {
      if (path.next_entry == next_entry) return void(path.has_other_parent = true);
    }
    paths_.push_back({next_entry, parent});
  }

  const std::vector<Entry>& entries_;
  Bounds position_;  // The next record's, if none is skipped.
  const Tick until_;
  std::vector<Path> paths_;
  uint32_t first_open_ = 0;  // Those from here on have taken every record so far.
};

RingRead::Match match_with(const TrueRing& ring, const Visit& visit, const visit::Trace& got) {
  const Interval when = visit.in_slot();
  const bool may_be_orphan = ring.orphaned.began < when.returned;
  const bool must_be_orphan = ring.orphaned.before(when) && !visit.saw_stale;
  RingRead::Match match = {&ring, got.read.owner_pid == ring.pid &&
                                      (got.read.orphaned ? may_be_orphan : !must_be_orphan)};
  Alignment alignment(ring, when.returned, got.records.size());
  for (const waitlab_record& record : got.records) {
    if (record.position >= got.read.first && record.position < got.read.next.position &&
        alignment.accept(record)) {
      continue;
    }
    match.misfit = &record;
    return match;
  }
  match.entries.resize(got.records.size());
  alignment.finish(match, when.began);
  const auto unborn = std::ranges::lower_bound(ring.entries, when.returned, {}, &Entry::born);
  match.head.max = ring.position.max + (unborn - ring.entries.begin());
  return match;
}

}  // namespace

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

RingRead::RingRead(const Visit& the_visit, const SlotTruth& truth)
    : visit(&the_visit), got(&std::get<visit::Trace>(the_visit.what)) {
  for (const TrueRing& ring : truth.rings) {
    if (ring.may_be_seen_by(*visit)) matches.push_back(match_with(ring, *visit, *got));
  }
}

const RingRead::Match* RingRead::best() const {
  const Match* best = nullptr;
  for (const Match& match : matches) {
    if (match.has_identity && (best == nullptr || best->misfit != nullptr)) best = &match;
  }
  return best;
}

}  // namespace waitlab::sim
