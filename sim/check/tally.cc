#include "sim/check/tally.h"

#include <algorithm>

namespace waitlab::sim {
namespace {

bool is_lwlock(uint32_t event) { return event >> 24 == 1; }

bool fits_flat_table(uint32_t event) {
  const uint32_t id = event & 0xFFFF;
  switch (event >> 24) {
    case 4: return id < 16;
    case 3:
    case 5:
    case 6:
    case 9:
    case 11: return id < 32;
    case 7:
    case 8:
    case 10: return id < 128;
    default: return false;
  }
}

void count_wait(Counts& counts, const Entry& wait, bool certain) {
  const auto duration_ns = static_cast<uint64_t>(wait.value);
  size_t bucket = 0;
  for (uint64_t edge_ns = 1024; duration_ns >= edge_ns && bucket < 31; edge_ns *= 2) ++bucket;
  counts.calls.add(1, certain);
  counts.total_ns.add(duration_ns, certain);
  counts.buckets[bucket].add(1, certain);
  counts.max_ns.max = std::max(counts.max_ns.max, duration_ns);
  if (certain) counts.max_ns.min = std::max(counts.max_ns.min, duration_ns);
}

// Which tranches a table admits depends on which of the doubtful waits it saw.
class Admission {
 public:
  struct Fate {
    bool may_have_row;
    bool may_overflow;
  };

  explicit Admission(uint32_t max_tranches) : max_tranches_(max_tranches) {}

  Fate of(const Entry& wait) {
    if (has(surely_admitted_, wait.detail)) return {true, false};
    if (surely_admitted_.size() == max_tranches_) return {false, true};
    if (!has(maybe_admitted_, wait.detail)) maybe_admitted_.push_back(wait.detail);
    const bool may_overflow = maybe_admitted_.size() > max_tranches_;
    if (!may_overflow && wait.is_required()) surely_admitted_.push_back(wait.detail);
    return {true, may_overflow};
  }

 private:
  static bool has(const std::vector<uint32_t>& events, uint32_t event) {
    return std::find(events.begin(), events.end(), event) != events.end();
  }

  uint32_t max_tranches_;
  std::vector<uint32_t> surely_admitted_;
  std::vector<uint32_t> maybe_admitted_;
};

}  // namespace

std::string Bounds::against(uint64_t value) const {
  return std::to_string(value) + ", where " + std::to_string(min) +
         (min == max ? "" : " to " + std::to_string(max)) + " was due";
}

Tally::Tally(std::span<const Entry> waits, Window window, uint32_t max_tranches) {
  Admission admission(max_tranches);
  rows.reserve(8);
  for (size_t i = window.admitted_from; i < window.possible_until; ++i) {
    const Entry& wait = waits[i];
    const bool fits = fits_flat_table(wait.detail);
    const Admission::Fate fate =
        is_lwlock(wait.detail) ? admission.of(wait) : Admission::Fate{fits, !fits};
    auto row = std::find_if(rows.begin(), rows.end(),
                            [&](const Counts& it) { return it.event == wait.detail; });
    if (fate.may_have_row && row == rows.end()) row = rows.insert(row, {.event = wait.detail});
    if (i < window.counted_from) continue;
    const bool certain =
        wait.is_required() && i < window.certain_until && fate.may_have_row != fate.may_overflow;
    if (fate.may_have_row) count_wait(*row, wait, certain);
    if (fate.may_overflow) {
      count_wait(is_lwlock(wait.detail) ? lwlock_overflow : flat_overflow, wait, certain);
    }
  }
}

const Counts* Tally::find(uint32_t event) const {
  for (const Counts& row : rows) {
    if (row.event == event) return &row;
  }
  return nullptr;
}

size_t count_settled_before(std::span<const Entry> waits, Tick tick) {
  size_t count = waits.size();
  while (count > 0 && waits[count - 1].settled >= tick) --count;
  return count;
}

size_t count_born_before(std::span<const Entry> waits, Tick tick) {
  return std::partition_point(waits.begin(), waits.end(),
                              [&](const Entry& wait) { return wait.born < tick; }) -
         waits.begin();
}

}  // namespace waitlab::sim
