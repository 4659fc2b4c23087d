// Which ring a process number has, and whose it is.
//
// The control lock protects everything here, and keeps a ring's memory alive while it is being
// read. The owner appends without it. No function here may be called from a wait hook.
#pragma once

#include "hooks/record/ring.h"

namespace waitlab::record {

inline constexpr platform::LockId kControlLock = 0;

class RingSlot {
 public:
  RingSlot() = default;
  RingSlot(const RingSlot&) = delete;
  RingSlot& operator=(const RingSlot&) = delete;
  ~RingSlot();

  // Gives `pid` a new ring in place of any that a predecessor left. Returns null, and changes
  // nothing, if memory is refused.
  Ring* attach(int32_t pid, const waitlab_config& config);
  // These two are for the process that attached.
  void detach();
  void orphan();

  // Frees the ring if its owner has exited.
  bool sweep();
  waitlab_result read(waitlab_cursor cursor, waitlab_trace_read& out) const;

 private:
  struct Tenancy {
    Ring* ring = nullptr;
    uint64_t ring_id = 0;
    int32_t pid = 0;
    bool orphaned = false;
  };

  // Changes the tenancy under the lock, then frees the ring that the change let go of, if any.
  template <typename Change>
  bool change_tenancy(Change change);

  Tenancy tenancy_;
};

}  // namespace waitlab::record
