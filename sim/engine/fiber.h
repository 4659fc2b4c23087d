// A stack that can be switched to, with its own errno.
//
// This uses Boost.Context's raw fcontext, because its fiber class cannot be annotated for
// AddressSanitizer with a prebuilt library. Never switch inside a catch block: the C++ runtime
// keeps one list of caught exceptions for all fibers.
#pragma once

#include <cstddef>

namespace waitlab::sim {

class Fiber {
 public:
  using Entry = void (*)(void* argument);

  // Stands for the thread's own stack.
  Fiber() = default;
  // `entry` must never return.
  Fiber(Entry entry, void* argument);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // REQUIRES: this fiber is the one running. Returns when another switches back to it.
  void switch_to(Fiber& next);
  [[nodiscard]] const void* stack_top() const {
    return static_cast<const char*>(stack_bottom_) + stack_size_;
  }

 private:
  friend struct FiberArrival;

  void* context_ = nullptr;
  void* mapping_ = nullptr;
  const void* stack_bottom_ = nullptr;
  size_t stack_size_ = 0;
  Entry entry_ = nullptr;
  void* argument_ = nullptr;
  Fiber* came_from_ = nullptr;
};

}  // namespace waitlab::sim
