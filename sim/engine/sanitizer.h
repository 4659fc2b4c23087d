// What AddressSanitizer must be told. The functions are null unless it is in the process, so one
// build of the simulator serves subjects with it and without.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's names.
extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* address, size_t size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, size_t size);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom,
                                                  size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom,
                                                   size_t* size);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace waitlab::sim {

inline bool has_address_sanitizer() { return __asan_poison_memory_region != nullptr; }

inline void poison(const void* address, size_t size) {
  if (has_address_sanitizer()) __asan_poison_memory_region(address, size);
}

inline void unpoison(const void* address, size_t size) {
  if (has_address_sanitizer()) __asan_unpoison_memory_region(address, size);
}

}  // namespace waitlab::sim
