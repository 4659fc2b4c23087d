// One object that a process shares with the children that it forks later.
#pragma once

#include <sys/mman.h>

#include <new>
#include <type_traits>

namespace waitlab::sim {

template <typename T>
class SharedWithChildren {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  SharedWithChildren() {
    void* memory =
        mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    object_ = new (memory) T;
  }
  SharedWithChildren(const SharedWithChildren&) = delete;
  SharedWithChildren& operator=(const SharedWithChildren&) = delete;
  ~SharedWithChildren() { munmap(object_, sizeof(T)); }

  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }

 private:
  T* object_;
};

}  // namespace waitlab::sim
