#include "hooks/record/statistics.h"

namespace waitlab::record {

void Statistics::claim(waitlab_owner owner) {
  start_over(owner, 0);
  // Moving the generation defeats a request that was aimed at the previous owner and is still in
  // flight. Release: a requester that sees the new generation also sees the new owner.
  obeyed_generation_ = reset_generation_.fetch_add(1, std::memory_order_release) + 1;
}

void Statistics::release() { start_over({}, 0); }

void Statistics::reset() {
  start_over({owner_pid_.peek(), owner_start_time_.peek()}, reset_count_.peek() + 1);
}

void Statistics::start_over(waitlab_owner owner, uint64_t reset_count) {
  index_.clear();
  structure_.begin_write();
  // Relaxed, all: the structure lock orders them.
  owner_pid_.store(owner.pid, std::memory_order_relaxed);
  owner_start_time_.store(owner.start_time, std::memory_order_relaxed);
  row_count_.store(0, std::memory_order_relaxed);
  flat_overflow_count_.store(0, std::memory_order_relaxed);
  lwlock_overflow_count_.store(0, std::memory_order_relaxed);
  reset_count_.store(reset_count, std::memory_order_relaxed);
  structure_.end_write();
}

Statistics::Row* Statistics::find_or_admit(uint32_t event) {
  const EventIndex::Lookup lookup = index_.find_or_admit(event);
  if (lookup.outcome == EventIndex::Outcome::kKnown) return &rows_[lookup.row];
  if (lookup.outcome != EventIndex::Outcome::kAdmitted) {
    const bool is_flat = lookup.outcome == EventIndex::Outcome::kFlatOverflow;
    add_as_only_writer(is_flat ? flat_overflow_count_ : lwlock_overflow_count_, 1);
    return nullptr;
  }
  Row& row = rows_[lookup.row];
  const auto zero = [](platform::Shared<uint64_t>& field) {
    // Relaxed, like the event below: the store to row_count_ publishes them.
    if (field.peek() != 0) field.store(0, std::memory_order_relaxed);
  };
  zero(row.calls);
  zero(row.total_ns);
  zero(row.max_ns);
  for (platform::Shared<uint64_t>& bucket : row.buckets) zero(bucket);
  row.event.store(canonical_event(event), std::memory_order_relaxed);
  // Release: a reader that counts this row sees nothing of the event that had it before.
  row_count_.store(lookup.row + 1, std::memory_order_release);
  return &row;
}

bool Statistics::is_held_by(waitlab_owner owner) const {
  // Relaxed, both: each caller has made an acquire load first.
  return owner_pid_.load(std::memory_order_relaxed) == owner.pid &&
         owner_start_time_.load(std::memory_order_relaxed) == owner.start_time;
}

waitlab_result Statistics::read(waitlab_owner owner, waitlab_statistics_read& out) const {
  const uint64_t ticket = structure_.begin_read();
  if (!is_held_by(owner)) return structure_.unchanged_since(ticket) ? WAITLAB_ABSENT : WAITLAB_BUSY;

  // Acquire: pairs with the store in find_or_admit().
  out.row_count = row_count_.load(std::memory_order_acquire);
  // Relaxed, all the rest: that load and the structure lock order them.
  for (size_t i = 0; i < out.row_count; ++i) {
    const Row& row = rows_[i];
    waitlab_event_statistics& copy = out.rows[i];
    copy.event = row.event.load(std::memory_order_relaxed);
    copy.calls = row.calls.load(std::memory_order_relaxed);
    copy.total_ns = row.total_ns.load(std::memory_order_relaxed);
    copy.max_ns = row.max_ns.load(std::memory_order_relaxed);
    for (size_t bucket = 0; bucket < WAITLAB_BUCKET_COUNT; ++bucket) {
      copy.buckets[bucket] = row.buckets[bucket].load(std::memory_order_relaxed);
    }
  }
  out.flat_overflow_count = flat_overflow_count_.load(std::memory_order_relaxed);
  out.lwlock_overflow_count = lwlock_overflow_count_.load(std::memory_order_relaxed);
  out.reset_count = reset_count_.load(std::memory_order_relaxed);
  return structure_.unchanged_since(ticket) ? WAITLAB_OK : WAITLAB_BUSY;
}

bool Statistics::request_reset(waitlab_owner owner) {
  // Acquire: pairs with claim(), so that a new generation is never seen with the old owner.
  const uint64_t generation = reset_generation_.load(std::memory_order_acquire);
  if (!is_held_by(owner)) return false;
  // If this fails, either another request came meanwhile or the statistics started afresh. Both
  // are as good as this one. Relaxed: a request carries no data.
  reset_generation_.compare_exchange(generation, generation + 1, std::memory_order_relaxed);
  return true;
}

void Statistics::request_reset_of_any_owner() {
  // Relaxed: a request carries no data.
  reset_generation_.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace waitlab::record
