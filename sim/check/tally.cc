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

size_t bucket_of(uint64_t duration_ns) {
  size_t bucket = 0;
  for (uint64_t edge_ns = 1024; duration_ns >= edge_ns && bucket < 31; edge_ns *= 2) ++bucket;
  return bucket;
}

void count_wait(Counts& counts, const Entry& wait, bool certain) {
  const uint64_t shortest_ns = std::max<int64_t>(wait.value - wait.slack_ns, 0);
  const uint64_t longest_ns = static_cast<uint64_t>(wait.value) + wait.slack_ns;
  counts.calls.add(1, certain);
  counts.total_ns.add(shortest_ns, certain);
  counts.total_ns.add(longest_ns - shortest_ns, false);
  const size_t first = bucket_of(shortest_ns);
  const size_t last = wait.slack_ns == 0 ? first : bucket_of(longest_ns);
  for (size_t bucket = first; bucket <= last; ++bucket) {
    counts.buckets[bucket].add(1, certain && first == last);
  }
  counts.max_ns.max = std::max(counts.max_ns.max, longest_ns);
  if (certain) counts.max_ns.min = std::max(counts.max_ns.min, shortest_ns);
}

}  // namespace

std::string Bounds::against(uint64_t value) const {
  return std::to_string(value) + ", where " + std::to_string(min) +
         (min == max ? "" : " to " + std::to_string(max)) + " was due";
}

Tally::Fate Tally::admit(const Entry& wait) {
  if (!is_lwlock(wait.detail)) return {fits_flat_table(wait.detail), !fits_flat_table(wait.detail)};
  if (std::ranges::count(surely_admitted_, wait.detail) != 0) return {true, false};
  if (surely_admitted_.size() == max_tranches_) return {false, true};
  if (std::ranges::count(maybe_admitted_, wait.detail) == 0) maybe_admitted_.push_back(wait.detail);
  const bool may_overflow = maybe_admitted_.size() > max_tranches_;
  if (!may_overflow && wait.is_required()) surely_admitted_.push_back(wait.detail);
  return {true, may_overflow};
}

void Tally::add(std::span<const Entry> waits, Share share) {
  for (const Entry& wait : waits) {
    const Fate fate = admit(wait);
    auto row = std::ranges::find(rows, wait.detail, &Counts::event);
    if (fate.may_have_row && row == rows.end()) row = rows.insert(row, {.event = wait.detail});
    if (share == Share::kAdmitted) continue;
    const bool certain =
        share == Share::kCertain && wait.is_required() && fate.may_have_row != fate.may_overflow;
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

Tally WaitList::tally(Tally start, size_t from, size_t certain, size_t possible) const {
  certain = std::clamp(certain, from, possible);
  start.add(std::span(waits).subspan(from, certain - from), Tally::Share::kCertain);
  start.add(std::span(waits).subspan(certain, possible - certain), Tally::Share::kPossible);
  return start;
}

size_t WaitList::due_for(const Visit& visit, uint32_t slot) const {
  return visit.saw_stale ? 0 : settled_before(visit.in(slot).began);
}

size_t WaitList::settled_before(Tick tick) const {
  size_t count = waits.size();
  while (count > 0 && waits[count - 1].settled >= tick) --count;
  return count;
}

size_t WaitList::born_before(Tick tick) const {
  return std::ranges::lower_bound(waits, tick, {}, &Entry::born) - waits.begin();
}

}  // namespace waitlab::sim
