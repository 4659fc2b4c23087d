// A slot's lifetime totals. They outlive their writers, and a process's reset leaves them alone.
//
// The slot's current process writes, under a sequence lock, so a read is of one instant. Resetting
// does not disturb the writer: it stores a copy as a baseline, under the baseline lock, and readers
// subtract that. Rows never move, so the baseline's rows line up with the ledger's.
#pragma once

#include <waitlab/types.h>

#include "hooks/record/event_index.h"
#include "hooks/record/sequence_lock.h"

namespace waitlab::record {

inline constexpr platform::LockId kBaselineLock = 1;

enum class TransactionEnd : uint8_t { kCommit, kAbort, kPrepare };

class Ledger {
 public:
  explicit Ledger(uint32_t max_tranches)
      : index_(max_tranches), rows_(index_.row_capacity()), baseline_rows_(index_.row_capacity()) {}
  [[nodiscard]] bool allocated() const {
    return index_.allocated() && rows_.allocated() && baseline_rows_.allocated();
  }

  // ---- For the slot's process ----

  // Call before the first add(): a predecessor may have died halfway through admitting an event.
  void take_over();

  [[gnu::always_inline]] void add(uint32_t event, uint64_t duration_ns) {
    const uint32_t entry = index_.recall(event);
    updates_.begin_write();
    Total& total = entry != 0 ? rows_[entry - 1].total : find_or_admit(event);
    add_as_only_writer(total.calls, 1);
    if (add_as_only_writer(total.total_ns, duration_ns) > INT64_MAX) [[unlikely]] {
      // Relaxed: the sequence lock orders it.
      invalid_.store(1, std::memory_order_relaxed);
    }
    updates_.end_write();
  }

  void count(TransactionEnd end);

  // ---- For anyone, outside hooks ----

  waitlab_result read(waitlab_totals_read& out) const;
  // `scratch` is as for read().
  waitlab_result reset(waitlab_totals_read& scratch);

 private:
  struct Total {
    platform::Shared<uint64_t> calls;
    platform::Shared<uint64_t> total_ns;
  };
  struct Row {
    platform::Shared<uint32_t> event;
    Total total;
  };

  [[gnu::cold]] Total& find_or_admit(uint32_t event);
  waitlab_result copy(waitlab_totals_read& out) const;

  SequenceLock updates_;
  platform::Shared<uint32_t> row_count_{};
  platform::Shared<uint32_t> invalid_{};
  Total flat_overflow_{};
  Total lwlock_overflow_{};
  std::array<platform::Shared<uint64_t>, 3> transaction_counts_{};
  EventIndex index_;
  SharedArray<Row> rows_;

  waitlab_totals_read baseline_{};
  SharedArray<waitlab_total> baseline_rows_;
};

}  // namespace waitlab::record
