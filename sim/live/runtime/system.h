// How the runtime replaces a function of the C library, and how it reaches the real one.
#pragma once

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#define WAITLAB_EXPORT extern "C" [[gnu::visibility("default")]]

// Defines the symbol `name`. In C++ it is called otherwise, so that it need not repeat the
// attributes and exception specification of the C library's declaration.
#define WAITLAB_REPLACE(result, name, parameters)                  \
  WAITLAB_EXPORT result replaced_##name parameters __asm__(#name); \
  result replaced_##name parameters

// Makes `name` a second symbol for what replaces `original`.
#define WAITLAB_ALIAS(name, original) \
  __asm__(".globl " #name "\n.type " #name ", @function\n.set " #name ", " #original)

// The C library's own function of this name.
#define WAITLAB_REAL(name)                               \
  ([] {                                                  \
    static constinit void* real = nullptr;               \
    if (real == nullptr) real = dlsym(RTLD_NEXT, #name); \
    return reinterpret_cast<decltype(&::name)>(real);    \
  }())

namespace waitlab::sim::live {

template <typename... Arguments>
int system_call(long number, Arguments... arguments) {
  return static_cast<int>(syscall(number, arguments...));
}

inline int fail_with(int error) {
  errno = error;
  return -1;
}

inline uintptr_t address_of(const volatile void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// The code under test must not notice what the runtime does between two of its instructions.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace waitlab::sim::live
