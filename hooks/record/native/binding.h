// The production binding of platform.h. Include that header, not this one.
#pragma once

#include <cstddef>

#include "hooks/record/native/clock.h"

namespace waitlab::platform {

template <typename T>
class Shared {
  static_assert(std::atomic_ref<T>::is_always_lock_free);

 public:
  [[nodiscard]] T load(std::memory_order order) const { return word().load(order); }
  void store(T value, std::memory_order order) { word().store(value, order); }
  T fetch_add(T delta, std::memory_order order) { return word().fetch_add(delta, order); }
  bool compare_exchange(T expected, T desired, std::memory_order order) {
    return word().compare_exchange_strong(expected, desired, order);
  }
  // Relaxed: a process always sees its own stores.
  [[nodiscard]] T peek() const { return word().load(std::memory_order_relaxed); }

 private:
  [[nodiscard]] std::atomic_ref<T> word() const { return std::atomic_ref<T>(value_); }

  alignas(sizeof(T)) mutable T value_;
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
