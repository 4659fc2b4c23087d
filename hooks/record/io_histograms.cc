#include "hooks/record/io_histograms.h"

#include <utility>

namespace waitlab::record {

size_t IoHistograms::snapshot(uint32_t backend_type, waitlab_io_cell* out) const {
  const IoCells& layout = io_cells_of(backend_type);
  if (layout.count == 0) return 0;
  platform::lock(lock_of(backend_type), platform::LockMode::kShared);
  platform::note_read(&cells_[layout.first], layout.count * sizeof(IoCounts));
  for (uint32_t cell = 0; cell < layout.count; ++cell) {
    const IoCounts& counts = cells_[layout.first + cell];
    out[cell].kind = layout.kinds[cell];
    out[cell].operation_count = counts.operation_count;
    std::copy(counts.buckets.begin(), counts.buckets.end(), out[cell].buckets);
  }
  platform::unlock(lock_of(backend_type));
  return layout.count;
}

void IoHistograms::reset() {
  for (uint32_t backend_type = 0; backend_type < kBackendTypeCount; ++backend_type) {
    const IoCells& layout = io_cells_of(backend_type);
    if (layout.count == 0) continue;
    platform::lock(lock_of(backend_type), platform::LockMode::kExclusive);
    platform::note_write(&cells_[layout.first], layout.count * sizeof(IoCounts));
    std::fill_n(&cells_[layout.first], layout.count, IoCounts{});
    platform::unlock(lock_of(backend_type));
  }
}

waitlab_io_flush PendingIo::flush(bool force) {
  if (changed_cells_ == 0) return WAITLAB_IO_FLUSHED;
  const int64_t now_ns = platform::now_ns();
  if (!is_overdue_) overdue_since_ns_ = now_ns;
  is_overdue_ = true;

  const platform::LockId lock = IoHistograms::lock_of(backend_type_);
  if (force || now_ns - overdue_since_ns_ >= kPendingNsMax) {
    platform::lock(lock, platform::LockMode::kExclusive);
  } else if (has_flushed_ && now_ns - flushed_at_ns_ < kFlushIntervalNs) {
    return WAITLAB_IO_TOO_SOON;
  } else if (!platform::try_lock(lock)) {
    return WAITLAB_IO_REFUSED;
  }
  merge_changes();
  platform::unlock(lock);

  has_flushed_ = true;
  flushed_at_ns_ = now_ns;
  is_overdue_ = false;
  return WAITLAB_IO_FLUSHED;
}

void PendingIo::merge_changes() {
  for (uint32_t cells = std::exchange(changed_cells_, 0); cells != 0; cells &= cells - 1) {
    const int cell = std::countr_zero(cells);
    IoCounts& from = counts_[cell];
    IoCounts& to = shared_.cells_[layout_.first + cell];
    platform::note_write(&to, sizeof to);
    to.operation_count += std::exchange(from.operation_count, 0);
    for (uint32_t left = std::exchange(changed_buckets_[cell], 0); left != 0; left &= left - 1) {
      const int bucket = std::countr_zero(left);
      to.buckets[bucket] += std::exchange(from.buckets[bucket], 0);
    }
  }
}

}  // namespace waitlab::record
