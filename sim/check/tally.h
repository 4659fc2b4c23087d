// The least and the most that a table of counts may hold, given the waits that went into it.
#pragma once

#include <span>

#include "sim/check/entry.h"

namespace waitlab::sim {

struct Bounds {
  uint64_t min = 0;
  uint64_t max = 0;

  void add(uint64_t amount, bool certain) {
    min += certain ? amount : 0;
    // Nothing is promised of a sum that no longer fits.
    if (__builtin_add_overflow(max, amount, &max)) *this = {0, UINT64_MAX};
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

class Tally {
 public:
  explicit Tally(uint32_t max_tranches) : max_tranches_(max_tranches) {}

  // A wait that is only admitted takes its row, but counts for nothing.
  enum class Share : uint8_t { kAdmitted, kPossible, kCertain };
  void add(std::span<const Entry> waits, Share share);

  // Null for an event that cannot have a row.
  [[nodiscard]] const Counts* find(uint32_t event) const;

  std::vector<Counts> rows;
  Counts flat_overflow;
  Counts lwlock_overflow;

 private:
  struct Fate {
    bool may_have_row;
    bool may_overflow;
  };

  Fate admit(const Entry& wait);

  uint32_t max_tranches_;
  // Which tranches a table admits depends on which of the doubtful waits it saw.
  std::vector<uint32_t> surely_admitted_;
  std::vector<uint32_t> maybe_admitted_;
};

// A table's waits, in order. A long run keeps only the sum of its earlier chapters'.
struct WaitList {
  // The waits from `from` up to `certain`, and perhaps more up to `possible`, on top of `start`.
  [[nodiscard]] Tally tally(Tally start, size_t from, size_t certain, size_t possible) const;
  // How many must have been counted by the start of a call, and may have been by its end.
  [[nodiscard]] size_t due_for(const Visit& visit, uint32_t slot) const;
  [[nodiscard]] size_t settled_before(Tick tick) const;
  [[nodiscard]] size_t born_before(Tick tick) const;

  Tally earlier;
  std::vector<Entry> waits;
};

}  // namespace waitlab::sim
