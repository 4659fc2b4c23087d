// Binds hooks/record/platform.h to the subject interface's seam, with each caller's source line.
#pragma once

#include <waitlab/subject.h>

#include "sim/engine/plain.h"

// As a default argument, this is the caller's position.
#define WAITLAB_CALLER waitlab_make_site(__builtin_FILE(), __builtin_LINE())

extern "C" void waitlab_peek_at(const void* word, size_t size, waitlab_site site);

namespace waitlab::platform {

static_assert(kLockCount == WAITLAB_LOCK_COUNT);

constexpr waitlab_order seam_order(std::memory_order order) {
  switch (order) {
    case std::memory_order_relaxed: return WAITLAB_RELAXED;
    case std::memory_order_consume:
    case std::memory_order_acquire: return WAITLAB_ACQUIRE;
    case std::memory_order_release: return WAITLAB_RELEASE;
    case std::memory_order_acq_rel: return WAITLAB_ACQ_REL;
    default: return WAITLAB_SEQ_CST;
  }
}

template <typename T>
class Shared {
 public:
  [[nodiscard]] T load(std::memory_order order, waitlab_site site = WAITLAB_CALLER) const {
    if (sim::accesses_are_plain) return value_;
    return static_cast<T>(waitlab_load_at(&value_, sizeof(T), seam_order(order), site));
  }
  void store(T value, std::memory_order order, waitlab_site site = WAITLAB_CALLER) {
    if (sim::accesses_are_plain) {
      value_ = value;
    } else {
      waitlab_store_at(&value_, sizeof(T), static_cast<uint64_t>(value), seam_order(order), site);
    }
  }
  T fetch_add(T delta, std::memory_order order, waitlab_site site = WAITLAB_CALLER) {
    return static_cast<T>(waitlab_fetch_add_at(&value_, sizeof(T), delta, seam_order(order), site));
  }
  bool compare_exchange(T expected, T desired, std::memory_order order,
                        waitlab_site site = WAITLAB_CALLER) {
    return waitlab_compare_exchange_at(&value_, sizeof(T), expected, desired, seam_order(order),
                                       site);
  }
  // Not a step: nobody else may write the word, and a search checks that nobody does.
  [[nodiscard]] T peek(waitlab_site site = WAITLAB_CALLER) const {
    if (!sim::accesses_are_plain) waitlab_peek_at(&value_, sizeof(T), site);
    return value_;
  }

 private:
  alignas(sizeof(T)) T value_;
};

inline void fence(std::memory_order order, waitlab_site site = WAITLAB_CALLER) {
  if (!sim::accesses_are_plain) waitlab_fence_at(seam_order(order), site);
}
inline void signal_fence(waitlab_site site = WAITLAB_CALLER) {
  if (!sim::accesses_are_plain) waitlab_signal_fence_at(site);
}
inline int64_t now_ns(waitlab_site site = WAITLAB_CALLER) { return waitlab_now_ns_at(site); }

inline void note_read(const void* address, size_t size, waitlab_site site = WAITLAB_CALLER) {
  waitlab_note_access_at(address, size, false, site);
}
inline void note_write(const void* address, size_t size, waitlab_site site = WAITLAB_CALLER) {
  waitlab_note_access_at(address, size, true, site);
}

inline void* allocate(size_t size, waitlab_site site = WAITLAB_CALLER) {
  return waitlab_allocate_at(size, site);
}
inline void deallocate(void* memory, size_t /*size*/, waitlab_site site = WAITLAB_CALLER) {
  waitlab_deallocate_at(memory, site);
}

inline void lock(LockId id, LockMode mode, waitlab_site site = WAITLAB_CALLER) {
  waitlab_lock_at(id, mode == LockMode::kExclusive, site);
}
inline bool try_lock(LockId id, waitlab_site site = WAITLAB_CALLER) {
  return waitlab_try_lock_at(id, site);
}
inline void unlock(LockId id, waitlab_site site = WAITLAB_CALLER) { waitlab_unlock_at(id, site); }

}  // namespace waitlab::platform
