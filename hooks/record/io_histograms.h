// I/O latency histograms. A process counts into its own PendingIo and now and then adds that to
// the shared IoHistograms. Each backend type's cells have their own lock, and are touched only
// under it. Counting is the only thing here that may be done inside a critical section.
#pragma once

#include <algorithm>
#include <bit>

#include "hooks/record/io_cells.h"
#include "hooks/record/shared_array.h"

namespace waitlab::record {

// Bucket 0 is below 8192 ns, bucket k starts at 2^(k + 12) ns, and the last has no upper edge.
constexpr uint32_t io_bucket(uint64_t duration_ns, uint32_t bucket_count) {
  return std::min(static_cast<uint32_t>(std::bit_width(duration_ns >> 13)), bucket_count - 1);
}

struct IoCounts {
  uint64_t operation_count;
  std::array<uint64_t, WAITLAB_BUCKET_COUNT> buckets;
};

class IoHistograms {
 public:
  explicit IoHistograms(uint32_t bucket_count)
      : bucket_count_(bucket_count), cells_(kIoCellCount) {}
  [[nodiscard]] bool allocated() const { return cells_.allocated(); }

  // Copies one backend type's cells, at most WAITLAB_IO_CELLS_MAX, and returns how many.
  size_t snapshot(uint32_t backend_type, waitlab_io_cell* out) const;
  // One backend type at a time. What processes have not flushed yet survives.
  void reset();

 private:
  friend class PendingIo;

  static platform::LockId lock_of(uint32_t backend_type) { return kFirstLock + backend_type; }
  static constexpr platform::LockId kFirstLock = 2;
  static_assert(kFirstLock + kBackendTypeCount <= platform::kLockCount);

  const uint32_t bucket_count_;
  SharedArray<IoCounts> cells_;
};

class PendingIo {
 public:
  static constexpr int64_t kFlushIntervalNs = 1'000'000'000;
  static constexpr int64_t kPendingNsMax = 60'000'000'000;
  // How soon a process that goes idle should call flush() again, unless that said "flushed".
  static constexpr int64_t kIdleRetryNs = 10'000'000'000;

  PendingIo(IoHistograms& shared, uint32_t backend_type)
      : shared_(shared), backend_type_(backend_type), layout_(io_cells_of(backend_type)) {}

  // Returns false, and counts nothing, if this backend type never times such I/O.
  bool count(waitlab_io_kind kind, uint64_t operation_count, uint64_t duration_ns) {
    const uint8_t cell = layout_.find(kind);
    if (cell == IoCells::kNone) return false;
    const uint32_t bucket = io_bucket(duration_ns, shared_.bucket_count_);
    counts_[cell].operation_count += operation_count;
    ++counts_[cell].buckets[bucket];
    // A timed call may carry an operation count of 0, so that count cannot say what has changed.
    changed_cells_ |= 1U << cell;
    changed_buckets_[cell] |= 1U << bucket;
    return true;
  }

  // Unless forced, flushes at most once a second and does not wait for the lock. It does wait once
  // it has been putting the flush off for a minute.
  waitlab_io_flush flush(bool force);

 private:
  void merge_changes();

  IoHistograms& shared_;
  const uint32_t backend_type_;
  const IoCells& layout_;
  bool has_flushed_ = false;
  bool is_overdue_ = false;
  int64_t flushed_at_ns_ = 0;
  int64_t overdue_since_ns_ = 0;
  uint32_t changed_cells_ = 0;
  std::array<uint32_t, WAITLAB_IO_CELLS_MAX> changed_buckets_{};
  std::array<IoCounts, WAITLAB_IO_CELLS_MAX> counts_{};
};

}  // namespace waitlab::record
