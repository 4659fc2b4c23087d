#include "sim/check/ring_read.h"

#include <absl/strings/str_cat.h>

#include "hooks/trace/trace.h"

namespace waitlab::sim {
namespace {

bool is_near(int64_t got, int64_t expected, uint32_t slack_ns) {
  return uint64_t(got) - uint64_t(expected) + slack_ns <= 2 * uint64_t{slack_ns};
}

bool has_timestamp_of(const waitlab_record& record, const Entry& entry) {
  return is_near(record.timestamp_ns, entry.timestamp_ns, entry.slack_ns) ||
         is_near(record.timestamp_ns, entry.other_timestamp_ns, entry.slack_ns);
}

bool has_kind_of(const waitlab_record& record, const Entry& entry) {
  return entry.kind == RecordKind::kOtherMarker ? record.kind > WAITLAB_IDLE_IN_TRANSACTION
                                                : record.kind == static_cast<uint8_t>(entry.kind);
}

bool has_detail_of(const waitlab_record& record, const Entry& entry) {
  return entry.kind == RecordKind::kOtherMarker || record.detail == entry.detail;
}

bool has_value_of(const waitlab_record& record, const Entry& entry) {
  return entry.kind == RecordKind::kOtherMarker ||
         is_near(record.value, entry.value, entry.kind == RecordKind::kWait ? entry.slack_ns : 0);
}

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
  return has_timestamp_of(record, entry) && has_kind_of(record, entry) &&
         has_detail_of(record, entry) && has_value_of(record, entry);
}

std::string differences(const waitlab_record& record, const Entry& entry,
                        const EventCatalog& events) {
  std::string text;
  const auto add = [&](const char* field, const auto& got, const auto& expected) {
    absl::StrAppend(&text, text.empty() ? "" : "; ", field, " ", got, ", where ", expected,
                    " was due");
  };
  const bool is_wait = entry.kind == RecordKind::kWait;
  if (!has_kind_of(record, entry)) add("kind", int{record.kind}, static_cast<int>(entry.kind));
  if (!has_detail_of(record, entry)) {
    is_wait ? add("event", events.label_of(record.detail), events.label_of(entry.detail))
            : add("depth", record.detail, entry.detail);
  }
  if (!has_value_of(record, entry))
    add(is_wait ? "duration" : "query id", record.value, entry.value);
  if (!has_timestamp_of(record, entry)) add("timestamp", record.timestamp_ns, entry.timestamp_ns);
  return text;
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
