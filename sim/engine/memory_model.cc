#include "sim/engine/memory_model.h"

namespace waitlab::sim {

MemoryModel::MemoryModel(Arena& arena) : arena_(arena) {
  for (ThreadId thread = 0; thread < kSearchThreadsMax; ++thread)
    threads_[thread].lane[thread] = -1;
}

void MemoryModel::reset() {
  for (uint32_t i = 0; i < location_count_; ++i) arena_.shadow(locations_[i].offset) = 0;
  location_count_ = 0;
  for (Thread& thread : threads_) thread.clock = VectorClock{};
  sequentially_consistent_ = VectorClock{};
  block_uses_.clear();
  plain_accesses_.clear();
}

void MemoryModel::start_thread(ThreadId thread, ThreadId parent) {
  Thread& self = threads_[thread];
  if (parent != thread) release(parent, self.clock);
  tick(self);
  self.fenced = VectorClock{};
  self.acquirable = VectorClock{};
}

MemoryModel::Location* MemoryModel::add_location(Word word) {
  const uint32_t block = arena_.block_of(word.address, word.size);
  if (block == Arena::kNoBlock) return nullptr;
  if (location_count_ == locations_.size()) locations_.emplace_back();
  Location& location = locations_[location_count_++];
  location.block = block;
  location.offset = arena_.offset_of(word.address);
  restart_history(location, word);
  arena_.shadow(location.offset) = location_count_;
  return &location;
}

void MemoryModel::restart_history(Location& location, Word word) {
  location.store_count = 1;
  location.by_age(0) = {
      .released = VectorClock{}, .first_seen = VectorClock{}, .value = word.read()};
}

void MemoryModel::fence(ThreadId thread, Order order) {
  Thread& self = threads_[thread];
  if (acquires(order)) join(self.clock, self.acquirable);
  if (order == Order::kSeqCst) {
    join(self.clock, sequentially_consistent_);
    sequentially_consistent_ = self.clock;
  }
  if (releases(order)) {
    self.fenced = self.clock;
    tick(self);
  }
}

void MemoryModel::release(ThreadId thread, VectorClock& through) {
  join(through, threads_[thread].clock);
  tick(threads_[thread]);
}

void MemoryModel::allocated(ThreadId thread, Site site) {
  block_uses_.push_back({.last_access = VectorClock{},
                         .allocator = thread,
                         .allocated_at = threads_[thread].clock[thread],
                         .freed = false,
                         .site = site});
}

// Allocating counts as a plain write to the whole block, since constructors go unseen.
MemoryModel::Verdict MemoryModel::touch(ThreadId thread, uint32_t block) {
  BlockUse& use = block_uses_[block - first_run_block_];
  const VectorClock& clock = threads_[thread].clock;
  use.last_access[thread] = clock[thread];
  if (!use.freed && use.allocated_at <= clock[use.allocator]) return Verdict::kFine;
  conflict_ = use.site;
  return use.freed ? Verdict::kFreed : Verdict::kRace;
}

MemoryModel::Verdict MemoryModel::freed(ThreadId thread, const void* address, Site site) {
  const uint32_t block = arena_.block_of(address, 0);
  if (block == Arena::kNoBlock || block < first_run_block_ ||
      arena_.block(block).offset != arena_.offset_of(address)) {
    return Verdict::kOutside;
  }
  if (const Verdict verdict = touch(thread, block); verdict != Verdict::kFine) return verdict;
  BlockUse& use = block_uses_[block - first_run_block_];
  conflict_ = use.site;
  use.freed = true;
  use.site = site;
  return any(use.last_access > threads_[thread].clock) ? Verdict::kRace : Verdict::kFine;
}

MemoryModel::Verdict MemoryModel::plain_access(ThreadId thread, const void* address, size_t size,
                                               bool write, Site site) {
  const uint32_t block = arena_.block_of(address, size);
  if (block == Arena::kNoBlock) return Verdict::kOutside;
  if (block >= first_run_block_) {
    if (const Verdict verdict = touch(thread, block); verdict != Verdict::kFine) return verdict;
  }
  const VectorClock& clock = threads_[thread].clock;
  const size_t begin = arena_.offset_of(address);
  const PlainAccess access = {begin, begin + size, thread, clock[thread], write, site};
  PlainAccess* same = nullptr;
  for (PlainAccess& earlier : plain_accesses_) {
    if (earlier.end <= access.begin || access.end <= earlier.begin) continue;
    if ((write || earlier.write) && earlier.at > clock[earlier.thread]) {
      conflict_ = earlier.site;
      return Verdict::kRace;
    }
    if (earlier.thread == thread && earlier.write == write && earlier.begin == access.begin &&
        earlier.end == access.end) {
      same = &earlier;
    }
  }
  (same != nullptr ? *same : plain_accesses_.emplace_back()) = access;
  return Verdict::kFine;
}

}  // namespace waitlab::sim
