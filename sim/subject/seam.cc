#include "sim/subject/seam.h"

#include <waitlab/subject.h>

namespace {

using waitlab::sim::Caller;
using waitlab::sim::Engine;
using waitlab::sim::Operation;
using waitlab::sim::Order;
using enum Operation::Kind;

static_assert(static_cast<int>(Order::kSeqCst) == WAITLAB_SEQ_CST);
static_assert(waitlab::sim::SharedMemory::kLockCount == WAITLAB_LOCK_COUNT);

Engine& engine() { return Engine::instance(); }

// Null while the subject is being created, and during the test-bed's own reads.
Caller* caller() { return static_cast<Caller*>(engine().observer()); }

Operation operation(Operation::Kind kind, waitlab_site site, const void* address = nullptr,
                    size_t size = 0, waitlab_order order = WAITLAB_RELAXED) {
  return {kind,
          static_cast<Order>(order),
          static_cast<uint32_t>(std::min<size_t>(size, UINT32_MAX)),
          reinterpret_cast<uintptr_t>(address),
          {site.file, site.line}};
}

Operation on_word(Operation::Kind kind, waitlab_site site, const void* word, size_t size,
                  waitlab_order order) {
  if (size != 4 && size != 8) [[unlikely]] {
    waitlab_raise_at("a shared word must have 4 or 8 bytes", site);
  }
  return operation(kind, site, word, size, order);
}

Operation on_lock(Operation::Kind kind, waitlab_site site, uint32_t id) {
  return {.kind = kind, .address = id, .site = {site.file, site.line}};
}

void leave_fast_path(std::string_view what, waitlab_site site) {
  if (caller() != nullptr) caller()->leave_fast_path(what, {site.file, site.line});
}

}  // namespace

uint64_t waitlab_load_at(const void* word, size_t size, waitlab_order order, waitlab_site site) {
  return engine().load(on_word(kLoad, site, word, size, order));
}

void waitlab_store_at(void* word, size_t size, uint64_t value, waitlab_order order,
                      waitlab_site site) {
  engine().store(on_word(kStore, site, word, size, order), value);
}

uint64_t waitlab_fetch_add_at(void* word, size_t size, uint64_t delta, waitlab_order order,
                              waitlab_site site) {
  return engine().update(on_word(kAdd, site, word, size, order), delta, std::nullopt);
}

bool waitlab_compare_exchange_at(void* word, size_t size, uint64_t expected, uint64_t desired,
                                 waitlab_order order, waitlab_site site) {
  if (size == 4) expected = static_cast<uint32_t>(expected);
  const Operation exchange = on_word(kCompareExchange, site, word, size, order);
  return engine().update(exchange, desired, expected) == expected;
}

extern "C" void waitlab_peek_at(const void* word, size_t size, waitlab_site site) {
  engine().perform(operation(kPeek, site, word, size));
}

void waitlab_fence_at(waitlab_order order, waitlab_site site) {
  engine().perform(operation(kFence, site, nullptr, 0, order));
}

void waitlab_signal_fence_at(waitlab_site site) { engine().perform(operation(kSignalFence, site)); }

int64_t waitlab_now_ns_at(waitlab_site site) {
  const Operation read = operation(kReadClock, site);
  engine().perform(read);
  return caller() != nullptr ? caller()->read_clock(read) : engine().now_ns();
}

void waitlab_note_access_at(const void* address, size_t size, bool write, waitlab_site site) {
  engine().perform(operation(write ? kPlainWrite : kPlainRead, site, address, size));
}

void* waitlab_allocate_at(size_t size, waitlab_site site) {
  const Operation allocate = operation(kAllocate, site, nullptr, size);
  leave_fast_path("allocates", site);
  engine().perform(allocate);
  if (caller() != nullptr && !caller()->may_allocate(allocate)) return nullptr;
  return engine().allocate(size, allocate.site);
}

void waitlab_deallocate_at(void* memory, waitlab_site site) {
  leave_fast_path("frees memory", site);
  engine().perform(operation(kFree, site, memory));
}

void waitlab_lock_at(uint32_t id, bool exclusive, waitlab_site site) {
  leave_fast_path("takes a lock", site);
  while (!engine().try_lock(on_lock(exclusive ? kLock : kLockShared, site, id))) {
    caller() != nullptr ? caller()->wait_for_lock(id) : engine().wait_for_lock(id);
  }
}

bool waitlab_try_lock_at(uint32_t id, waitlab_site site) {
  leave_fast_path("takes a lock", site);
  return engine().try_lock(on_lock(kLock, site, id));
}

void waitlab_unlock_at(uint32_t id, waitlab_site site) {
  engine().perform(on_lock(kUnlock, site, id));
}

void waitlab_raise_at(const char* message, waitlab_site site) {
  if (caller() != nullptr) caller()->subject_raised(message, {site.file, site.line});
  engine().stop();
}
