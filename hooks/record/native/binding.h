// The production binding of platform.h. Include that header, not this one.
#pragma once

#include <cstddef>

#include "hooks/record/native/clock.h"

namespace waitlab::platform {

// The compiler's builtins, because libc++ has no std::atomic_ref before version 19, and a
// std::atomic must be constructed.
template <typename T>
class Shared {
  static_assert(std::atomic<T>::is_always_lock_free);
  static_assert(static_cast<int>(std::memory_order_release) == __ATOMIC_RELEASE);

 public:
  [[nodiscard]] T load(std::memory_order order) const {
    return __atomic_load_n(&value_, static_cast<int>(order));
  }
  void store(T value, std::memory_order order) {
    __atomic_store_n(&value_, value, static_cast<int>(order));
  }
  T fetch_add(T delta, std::memory_order order) {
    return __atomic_fetch_add(&value_, delta, static_cast<int>(order));
  }
  bool compare_exchange(T expected, T desired, std::memory_order order) {
    // A failure stores nothing, so it keeps only the acquiring half of the order.
    const int on_failure = order == std::memory_order_release   ? __ATOMIC_RELAXED
                           : order == std::memory_order_acq_rel ? __ATOMIC_ACQUIRE
                                                                : static_cast<int>(order);
    return __atomic_compare_exchange_n(&value_, &expected, desired, /*weak=*/false,
                                       static_cast<int>(order), on_failure);
  }
  // Relaxed: a process always sees its own stores.
  [[nodiscard]] T peek() const { return load(std::memory_order_relaxed); }

 private:
  alignas(sizeof(T)) T value_;
};

inline void fence(std::memory_order order) { std::atomic_thread_fence(order); }

// Sequentially consistent: the compiler may move nothing across it. It costs no instruction.
inline void signal_fence() { std::atomic_signal_fence(std::memory_order_seq_cst); }

inline void note_read(const void* /*address*/, size_t /*size*/) {}
inline void note_write(const void* /*address*/, size_t /*size*/) {}

// The program that hosts the recorder defines these. thread_host.cc does so for one process with
// threads; the PostgreSQL extension has its own.
void* allocate(size_t size);
void deallocate(void* memory, size_t size);
void lock(LockId id, LockMode mode);
bool try_lock(LockId id);  // Exclusive.
void unlock(LockId id);

}  // namespace waitlab::platform
