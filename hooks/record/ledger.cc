#include "hooks/record/ledger.h"

namespace waitlab::record {
namespace {

void subtract(waitlab_total& total, const waitlab_total& baseline) {
  total.calls -= baseline.calls;
  total.total_ns -= baseline.total_ns;
}

}  // namespace

void Ledger::take_over() {
  index_.clear();
  for (uint32_t row = 0; row < row_count_.peek(); ++row) {
    index_.find_or_admit(rows_[row].event.peek());
  }
}

Ledger::Total& Ledger::find_or_admit(uint32_t event) {
  const EventIndex::Lookup lookup = index_.find_or_admit(event);
  if (lookup.outcome == EventIndex::Outcome::kKnown) return rows_[lookup.row].total;
  if (lookup.outcome == EventIndex::Outcome::kFlatOverflow) return flat_overflow_;
  if (lookup.outcome == EventIndex::Outcome::kTrancheOverflow) return lwlock_overflow_;
  // Relaxed, both: the sequence lock orders them.
  rows_[lookup.row].event.store(canonical_event(event), std::memory_order_relaxed);
  row_count_.store(lookup.row + 1, std::memory_order_relaxed);
  return rows_[lookup.row].total;
}

void Ledger::count(TransactionEnd end) {
  updates_.begin_write();
  add_as_only_writer(transaction_counts_[static_cast<size_t>(end)], 1);
  updates_.end_write();
}

waitlab_result Ledger::copy(waitlab_totals_read& out) const {
  // Relaxed, every load: the sequence lock orders them.
  const auto load_total = [](const Total& total) {
    return waitlab_total{.calls = total.calls.load(std::memory_order_relaxed),
                         .total_ns = total.total_ns.load(std::memory_order_relaxed)};
  };
  const auto load_count = [this](TransactionEnd end) {
    return transaction_counts_[static_cast<size_t>(end)].load(std::memory_order_relaxed);
  };
  const uint64_t ticket = updates_.begin_read();
  out.row_count = row_count_.load(std::memory_order_relaxed);
  for (size_t row = 0; row < out.row_count; ++row) {
    out.rows[row].event = rows_[row].event.load(std::memory_order_relaxed);
    out.rows[row].total = load_total(rows_[row].total);
  }
  out.flat_overflow = load_total(flat_overflow_);
  out.lwlock_overflow = load_total(lwlock_overflow_);
  out.commit_count = load_count(TransactionEnd::kCommit);
  out.abort_count = load_count(TransactionEnd::kAbort);
  out.prepare_count = load_count(TransactionEnd::kPrepare);
  const bool invalid = invalid_.load(std::memory_order_relaxed) != 0;
  if (!updates_.unchanged_since(ticket)) return WAITLAB_BUSY;
  return invalid ? WAITLAB_INVALID : WAITLAB_OK;
}

waitlab_result Ledger::read(waitlab_totals_read& out) const {
  // The copy is taken under the lock so that it is never older than the baseline.
  platform::lock(kBaselineLock, platform::LockMode::kShared);
  const waitlab_result result = copy(out);
  if (result == WAITLAB_OK) {
    platform::note_read(&baseline_, sizeof baseline_);
    for (size_t row = 0; row < baseline_.row_count; ++row) {
      subtract(out.rows[row].total, baseline_rows_[row]);
    }
    subtract(out.flat_overflow, baseline_.flat_overflow);
    subtract(out.lwlock_overflow, baseline_.lwlock_overflow);
    out.commit_count -= baseline_.commit_count;
    out.abort_count -= baseline_.abort_count;
    out.prepare_count -= baseline_.prepare_count;
  }
  platform::unlock(kBaselineLock);
  return result;
}

waitlab_result Ledger::reset(waitlab_totals_read& scratch) {
  platform::lock(kBaselineLock, platform::LockMode::kExclusive);
  const waitlab_result result = copy(scratch);
  if (result == WAITLAB_OK) {
    platform::note_write(&baseline_, sizeof baseline_);
    baseline_ = scratch;
    baseline_.rows = nullptr;
    for (size_t row = 0; row < scratch.row_count; ++row) {
      baseline_rows_[row] = scratch.rows[row].total;
    }
  }
  platform::unlock(kBaselineLock);
  return result;
}

}  // namespace waitlab::record
