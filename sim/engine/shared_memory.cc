#include "sim/engine/shared_memory.h"

#include <bit>

namespace waitlab::sim {
namespace {

constexpr const char* kOutside = "is misaligned or outside shared memory";

}  // namespace

void SharedMemory::reset(uint32_t thread_count) {
  order.reset(thread_count);
  model.stores.reset();
  seq_cst.reset();
  arena_.reset();
  races_.reset();
  words_.clear();
  has_mixed_sizes_ = false;
  for (; used_locks_ != 0; used_locks_ &= used_locks_ - 1)
    locks_[std::countr_zero(used_locks_)] = {};
  hazards_.clear();
}

void SharedMemory::report(Hazard hazard) {
  if (std::ranges::count(hazards_, hazard.kind, &Hazard::kind) != 0) return;
  hazards_.push_back(std::move(hazard));
}

[[gnu::noinline]] void SharedMemory::report_race(ThreadId thread, Site site, Site rival) {
  report({Hazard::Kind::kRace, thread,
          "is not synchronised, at " + site.text() + ", with " + rival.text()});
}

[[gnu::noinline]] bool SharedMemory::refuse(ThreadId thread, const char* what, Site site) {
  report({Hazard::Kind::kBadAccess, thread, what + (" at " + site.text())});
  return false;
}

[[gnu::noinline]] bool SharedMemory::refuse_freed(ThreadId thread, Site site, Site freed_at) {
  report({Hazard::Kind::kBadAccess, thread,
          "uses, at " + site.text() + ", memory that was freed at " + freed_at.text()});
  return false;
}

bool SharedMemory::add_word(ThreadId thread, const Operation& access) {
  const Arena::BlockId block = arena_.find(access.address, access.size);
  if (block == Arena::kNoBlock || (access.address & (access.size - 1)) != 0) [[unlikely]] {
    return refuse(thread, kOutside, access.site);
  }
  words_[words_.add()] = {access.address, access.size, block};
  races_.add_word(access);
  return true;
}

bool SharedMemory::has_overlapping_words() const {
  std::vector<Word> words(words_.all().begin(), words_.all().end());
  std::ranges::sort(words, {}, &Word::address);
  const auto overlap = [](const Word& one, const Word& next) {
    return next.address < one.address + one.size;
  };
  return has_mixed_sizes_ || std::ranges::adjacent_find(words, overlap) != words.end();
}

bool SharedMemory::allows(ThreadId thread, WordId word, const Operation& access, uint32_t age,
                          bool writes) {
  if (writes && !model.has_room_after(word, age)) return false;
  if (age == 0 || !seq_cst.is_active()) return true;
  const StoreId store = model.stores.at_age(word, age);
  const bool fails = !writes && access.kind == Operation::Kind::kCompareExchange;
  const std::array<SeqCstOrder::Access, 2> both = {
      {{word, store, fails ? access.order_on_failure : access.order, false},
       {word, store, access.order, true}}};
  const std::span<const SeqCstOrder::Access> made = std::span(both).first(writes ? 2 : 1);
  return seq_cst.allows(thread, access.kind == Operation::Kind::kStore ? made.last(1) : made);
}

void SharedMemory::fence(ThreadId thread, Order fence_order) {
  seq_cst.expect(fence_order);
  if (acquires(fence_order)) order.fence(thread, Order::kAcquire);
  if (seq_cst.is_active() && fence_order != Order::kRelaxed) seq_cst.add_fence(thread, fence_order);
  if (releases(fence_order)) order.fence(thread, Order::kRelease);
}

bool SharedMemory::use_block_of_run(ThreadId thread, const Arena::Block& block, const Site& site) {
  if (block.is_freed) {
    return refuse_freed(thread, site, block.site);
  }
  order.note_last(block.last_uses, thread);
  if (!order.is_before(block.allocator, block.allocated_at, thread)) {
    report_race(thread, site, block.site);
  }
  return true;
}

bool SharedMemory::access_plainly(ThreadId thread, const Operation& access) {
  const Arena::BlockId block = arena_.find(access.address, access.size);
  if (block == Arena::kNoBlock) return refuse(thread, kOutside, access.site);
  if (!use_block(thread, block, access.site)) return false;
  if (const Site* rival = races_.plain_access(thread, access)) {
    report_race(thread, access.site, *rival);
  }
  return true;
}

void* SharedMemory::allocate(ThreadId thread, size_t size, Site site) {
  Arena::Block* block = arena_.allocate(size);
  if (block == nullptr) return nullptr;
  if (thread != kNoThread) {
    *block = {block->address, size, thread, order.epoch(thread), order.add_clocks(1), false, site};
    order.fill(block->last_uses, 0);
  }
  return reinterpret_cast<void*>(block->address);
}

bool SharedMemory::deallocate(ThreadId thread, const Operation& free) {
  const Arena::BlockId id = arena_.find(free.address, 0);
  if (id == Arena::kNoBlock || arena_[id].address != free.address ||
      arena_[id].allocator == kNoThread) {
    return refuse(thread, kOutside, free.site);
  }
  Arena::Block& block = arena_[id];
  if (!use_block_of_run(thread, block, free.site)) return false;
  if (!order.has_reached_all(thread, block.last_uses)) report_race(thread, free.site, block.site);
  block.is_freed = true;
  block.site = free.site;
  return true;
}

std::optional<bool> SharedMemory::try_lock(ThreadId thread, const Operation& lock) {
  if (lock.address >= kLockCount) {
    refuse(thread, "takes a lock numbered past 31", lock.site);
    return std::nullopt;
  }
  Lock& state = locks_[lock.address];
  const bool is_exclusive = lock.kind == Operation::Kind::kLock;
  if (!is_free_for(lock)) return false;
  if (state.clocks == 0) {
    used_locks_ |= 1U << lock.address;
    state.clocks = order.add_clocks(2);
    order.fill(state.clocks, 0);
    order.fill(order.after(state.clocks), 0);
  }
  state.holders |= thread_bit(thread);
  state.is_exclusive = is_exclusive;
  order.acquire(thread, state.clocks);
  if (is_exclusive) order.acquire(thread, order.after(state.clocks));
  if (seq_cst.is_active()) seq_cst.add_fence(thread, Order::kAcquire);
  return true;
}

bool SharedMemory::unlock(ThreadId thread, const Operation& unlock) {
  if (unlock.address >= kLockCount || (locks_[unlock.address].holders & thread_bit(thread)) == 0) {
    return refuse(thread, "releases a lock that it does not hold", unlock.site);
  }
  Lock& state = locks_[unlock.address];
  state.holders &= ~thread_bit(thread);
  if (seq_cst.is_active()) seq_cst.add_fence(thread, Order::kRelease);
  order.release(thread, state.is_exclusive ? state.clocks : order.after(state.clocks));
  return true;
}

}  // namespace waitlab::sim
