#include "sim/subject/seam.h"

#include <waitlab/subject.h>

#include "sim/subject/racy_copy.h"

namespace {

using waitlab::sim::Caller;
using waitlab::sim::Engine;
using waitlab::sim::Operation;
using waitlab::sim::Order;
using waitlab::sim::Site;
using waitlab::sim::SpinWatch;
using enum Operation::Kind;

static_assert(static_cast<int>(Order::kSeqCst) == WAITLAB_SEQ_CST);
static_assert(waitlab::sim::SharedMemory::kLockCount == WAITLAB_LOCK_COUNT);

waitlab::sim::SeamOptions seam_options;
bool is_direct = true;  // Nothing stands between an operation and the engine.
waitlab::sim::RacyCopy racy_copy;

Engine& engine() { return Engine::instance(); }

// Null while the subject is being created, and during the test-bed's own reads.
Caller* caller() { return static_cast<Caller*>(engine().observer()); }

Site site_of(waitlab_site site) { return {site.file, std::abs(site.line), site.line < 0}; }

Operation operation(Operation::Kind kind, waitlab_site site, const void* address = nullptr,
                    size_t size = 0, waitlab_order order = WAITLAB_RELAXED) {
  return {kind, static_cast<Order>(order),
          static_cast<uint32_t>(std::min<size_t>(size, UINT32_MAX)),
          reinterpret_cast<uintptr_t>(address), site_of(site)};
}

Operation on_word(Operation::Kind kind, waitlab_site site, const void* word, size_t size,
                  waitlab_order order) {
  if (size > 8 || (size & (size - 1)) != 0 || size == 0) [[unlikely]] {
    waitlab_raise_at("a shared word must have 1, 2, 4 or 8 bytes", site);
  }
  return operation(kind, site, word, size, order);
}

Operation on_lock(Operation::Kind kind, waitlab_site site, uint32_t id) {
  return {.kind = kind, .address = id, .site = site_of(site)};
}

// Inlined, as SpinWatch asks.
template <typename Work>
[[gnu::always_inline]] inline auto carry_out(Operation operation, Work work) {
  if (is_direct || !engine().is_searching()) [[likely]] {
    return work(operation);
  }
  racy_copy.finish();
  if (seam_options.weakening != nullptr) seam_options.weakening->apply(operation);
  if (!engine().is_causal()) return work(operation);

  SpinWatch& watch = engine().spin_watch(engine().current_thread());
  if ((operation.is_on_word() && operation.kind != kStore) || operation.takes_lock()) {
    watch.before(operation, engine().stack_top(),
                 caller() != nullptr ? caller()->own_state() : std::span<const std::byte>());
  }
  const auto result = work(operation);
  if (watch.is_suspicious()) SpinWatch::wipe_free_stack();
  return result;
}

[[gnu::always_inline]] inline void perform(const Operation& operation) {
  carry_out(operation, [](const Operation& it) { return engine().perform(it), true; });
}

[[gnu::always_inline]] inline Engine::Update update(const Operation& operation, uint64_t operand) {
  return carry_out(operation, [=](const Operation& it) { return engine().update(it, operand); });
}

[[gnu::always_inline]] inline bool try_lock(const Operation& operation) {
  return carry_out(operation, [](const Operation& it) { return engine().try_lock(it); });
}

void leave_fast_path(std::string_view what, waitlab_site site) {
  if (caller() != nullptr) caller()->leave_fast_path(what, site_of(site));
}

}  // namespace

void waitlab::sim::open_seam(SeamOptions options) {
  seam_options = options;
  racy_copy = {};
  is_direct = !options.has_racy_copies && options.weakening == nullptr && !engine().is_causal();
}

void waitlab::sim::leave_subject() { racy_copy.finish(); }

uint64_t waitlab_load_at(const void* word, size_t size, waitlab_order order, waitlab_site site) {
  return carry_out(on_word(kLoad, site, word, size, order),
                   [](const Operation& it) { return engine().load(it); });
}

void waitlab_store_at(void* word, size_t size, uint64_t value, waitlab_order order,
                      waitlab_site site) {
  carry_out(on_word(kStore, site, word, size, order),
            [=](const Operation& it) { return engine().store(it, value), true; });
}

uint64_t waitlab_fetch_add_at(void* word, size_t size, uint64_t delta, waitlab_order order,
                              waitlab_site site) {
  return update(on_word(kAdd, site, word, size, order), delta).old;
}

uint64_t waitlab_exchange_at(void* word, size_t size, uint64_t value, waitlab_order order,
                             waitlab_site site) {
  return update(on_word(kExchange, site, word, size, order), value).old;
}

bool waitlab_compare_exchange_at(void* word, size_t size, uint64_t expected, uint64_t desired,
                                 waitlab_order order, waitlab_site site) {
  Operation exchange = on_word(kCompareExchange, site, word, size, order);
  exchange.expected = waitlab::sim::truncate(expected, exchange.size);
  // As in C++, a failure has the same order, less its release.
  exchange.order_on_failure = order == WAITLAB_RELEASE   ? Order::kRelaxed
                              : order == WAITLAB_ACQ_REL ? Order::kAcquire
                                                         : exchange.order;
  return update(exchange, desired).wrote;
}

bool waitlab_compare_exchange_explicit_at(void* word, size_t size, void* expected, uint64_t desired,
                                          bool is_weak, waitlab_order order,
                                          waitlab_order on_failure, waitlab_site site) {
  Operation exchange = on_word(kCompareExchange, site, word, size, order);
  const Operation found = operation(kLoad, site, expected, size);
  exchange.expected = read_word(found);
  exchange.may_fail = is_weak;
  exchange.order_on_failure = static_cast<Order>(on_failure);
  const Engine::Update result = update(exchange, desired);
  write_word(found, result.old);
  return result.wrote;
}

extern "C" void waitlab_peek_at(const void* word, size_t size, waitlab_site site) {
  engine().perform(operation(kPeek, site, word, size));
}

void waitlab_fence_at(waitlab_order order, waitlab_site site) {
  perform(operation(kFence, site, nullptr, 0, order));
}

void waitlab_signal_fence_at(waitlab_site site) { perform(operation(kSignalFence, site)); }

int64_t waitlab_now_ns_at(waitlab_site site) {
  return carry_out(operation(kReadClock, site), [](const Operation& read) {
    engine().perform(read);
    return caller() != nullptr ? caller()->read_clock(read) : engine().now_ns();
  });
}

void waitlab_note_access_at(const void* address, size_t size, bool write, waitlab_site site) {
  const Operation copy = operation(write ? kPlainWrite : kPlainRead, site, address, size);
  // A lock that is held during a hook is that of the code which a signal interrupted.
  const bool is_locked = engine().holds_lock() && !(caller() != nullptr && caller()->is_in_hook());
  // One that is out of bounds is reported as any plain access is.
  if (!seam_options.has_racy_copies || !engine().is_searching() || (write && is_locked) ||
      engine().memory().arena().find(copy.address, size) == waitlab::sim::Arena::kNoBlock) {
    return perform(copy);
  }
  racy_copy.finish();
  write ? racy_copy.before_write(copy) : racy_copy.before_read(copy);
}

void* waitlab_allocate_at(size_t size, waitlab_site site) {
  const Operation allocate = operation(kAllocate, site, nullptr, size);
  leave_fast_path("allocates", site);
  perform(allocate);
  if (caller() != nullptr && !caller()->may_allocate(allocate)) return nullptr;
  return engine().allocate(size, allocate.site);
}

void waitlab_deallocate_at(void* memory, waitlab_site site) {
  leave_fast_path("frees memory", site);
  perform(operation(kFree, site, memory));
}

void waitlab_lock_at(uint32_t id, bool exclusive, waitlab_site site) {
  leave_fast_path("takes a lock", site);
  Operation attempt = on_lock(exclusive ? kLock : kLockShared, site, id);
  attempt.may_fail = caller() != nullptr && caller()->times_lock_waits();
  for (; !try_lock(attempt); attempt.may_fail = false) {
    // In causal order only the first failure shows, so that a proof has no end of them to try.
    const bool shows = caller() != nullptr && (attempt.may_fail || !engine().is_causal());
    shows ? caller()->wait_for_lock(id) : engine().wait_for_lock(id);
  }
}

bool waitlab_try_lock_at(uint32_t id, waitlab_site site) {
  leave_fast_path("takes a lock", site);
  Operation attempt = on_lock(kLock, site, id);
  attempt.may_fail = true;
  return try_lock(attempt);
}

void waitlab_unlock_at(uint32_t id, waitlab_site site) { perform(on_lock(kUnlock, site, id)); }

void waitlab_raise_at(const char* message, waitlab_site site) {
  racy_copy.finish();
  if (caller() != nullptr) caller()->subject_raised(message, site_of(site));
  engine().stop();
}
