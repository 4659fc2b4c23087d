// The least and the most that a table of counts may hold, given the waits that went into it.
#pragma once

#include <span>

#include "sim/check/oracle.h"

namespace waitlab::sim {

struct Bounds {
  uint64_t min = 0;
  uint64_t max = 0;

  void add(uint64_t amount, bool certain) {
    min += certain ? amount : 0;
    max += amount;
  }
  [[nodiscard]] bool hold(uint64_t value) const { return min <= value && value <= max; }
  // "3, where 1 to 2 was due".
  [[nodiscard]] std::string against(uint64_t value) const;
};

struct Counts {
  uint32_t event = 0;
  Bounds calls;
  Bounds total_ns;
  Bounds max_ns;
  std::array<Bounds, WAITLAB_BUCKET_COUNT> buckets;
};

struct Tally {
  struct Window {
    size_t admitted_from;  // The table was last empty before this wait.
    size_t counted_from;
    size_t certain_until;  // Required waits before this one are in it.
    size_t possible_until;
  };

  Tally(std::span<const Entry> waits, Window window, uint32_t max_tranches);
  // Null for an event that cannot have a row.
  [[nodiscard]] const Counts* find(uint32_t event) const;

  std::vector<Counts> rows;
  Counts flat_overflow;
  Counts lwlock_overflow;
};

// How many waits must have been counted by the start of a call, and may have been by its end.
size_t count_settled_before(std::span<const Entry> waits, Tick tick);
size_t count_born_before(std::span<const Entry> waits, Tick tick);

}  // namespace waitlab::sim
