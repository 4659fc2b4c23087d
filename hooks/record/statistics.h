// Count, total, maximum and histogram per event, for the process that holds a slot.
//
// The owner writes, and never locks, waits or allocates. Anyone reads or asks for a reset, also
// without a lock. A read never shows a row under the wrong owner or event: rows are only appended,
// and whatever takes them away (a reset, a change of owner) goes through the structure lock.
// Counting does not, so another process may see a row's fields disagree with each other.
#pragma once

#include <waitlab/types.h>

#include <algorithm>
#include <bit>

#include "hooks/record/event_index.h"
#include "hooks/record/sequence_lock.h"

namespace waitlab::record {

inline constexpr uint64_t kFirstBucketEndNs = 1024;

// Bucket k starts at 2^(k + 9) ns, except that the first starts at 0. The last has no upper edge.
constexpr uint32_t wait_bucket(uint64_t duration_ns) {
  // Never 0, for which counting bits would take a branch that short waits make unpredictable.
  const uint64_t halves = duration_ns / (kFirstBucketEndNs / 2) | 1;
  return std::min<uint32_t>(static_cast<uint32_t>(std::bit_width(halves)) - 1,
                            WAITLAB_BUCKET_COUNT - 1);
}

class Statistics {
 public:
  explicit Statistics(uint32_t max_tranches) : index_(max_tranches), rows_(index_.row_capacity()) {}
  [[nodiscard]] bool allocated() const { return index_.allocated() && rows_.allocated(); }

  // ---- For the owner ----

  void claim(waitlab_owner owner);
  void release();
  void reset();

  // Obeys any request for a reset, then counts the wait.
  [[gnu::always_inline]] void add(uint32_t event, uint64_t duration_ns) {
    // Relaxed: a request carries no data, and a late sight of it only delays the reset.
    const uint64_t generation = reset_generation_.load(std::memory_order_relaxed);
    if (generation != obeyed_generation_) [[unlikely]] {
      obeyed_generation_ = generation;
      reset();
    }
    const uint32_t entry = index_.recall(event);
    Row* const found = entry != 0 ? &rows_[entry - 1] : find_or_admit(event);
    // Testing `entry` first spares the usual path a comparison.
    if (entry == 0 && found == nullptr) return;
    Row& row = *found;
    add_as_only_writer(row.calls, 1);
    add_as_only_writer(row.total_ns, duration_ns);
    // Relaxed: readers take each field alone.
    if (duration_ns > row.max_ns.peek()) row.max_ns.store(duration_ns, std::memory_order_relaxed);
    add_as_only_writer(row.buckets[wait_bucket(duration_ns)], 1);
  }

  // ---- For anyone ----

  waitlab_result read(waitlab_owner owner, waitlab_statistics_read& out) const;
  // The owner obeys when it next counts a wait. Returns false if `owner` does not hold the slot.
  bool request_reset(waitlab_owner owner);
  void request_reset_of_any_owner();

 private:
  struct Row {
    platform::Shared<uint32_t> event;
    platform::Shared<uint64_t> calls;
    platform::Shared<uint64_t> total_ns;
    platform::Shared<uint64_t> max_ns;
    std::array<platform::Shared<uint64_t>, WAITLAB_BUCKET_COUNT> buckets;
  };

  // Publishes a new row if need be. Where there is no room, counts an overflow and returns null.
  [[gnu::cold]] Row* find_or_admit(uint32_t event);
  void start_over(waitlab_owner owner, uint64_t reset_count);
  [[nodiscard]] bool is_held_by(waitlab_owner owner) const;

  SequenceLock structure_;
  platform::Shared<int32_t> owner_pid_{};
  platform::Shared<int64_t> owner_start_time_{};
  platform::Shared<uint32_t> row_count_{};
  platform::Shared<uint64_t> flat_overflow_count_{};
  platform::Shared<uint64_t> lwlock_overflow_count_{};
  platform::Shared<uint64_t> reset_count_{};
  platform::Shared<uint64_t> reset_generation_{};  // The one word that others write.
  uint64_t obeyed_generation_ = 0;
  EventIndex index_;
  SharedArray<Row> rows_;
};

}  // namespace waitlab::record
