// The production clock: CLOCK_MONOTONIC, or the CPU's counter scaled to match it.
#pragma once

#include <cstdint>

namespace waitlab::platform {

// Switches now_ns() to the CPU's counter if that is invariant and the kernel itself keeps time by
// it; returns whether it did. Takes about 20 ms. Call it before forking or starting threads, so
// that all of them share one scale.
bool calibrate_clock();

[[gnu::noinline]] int64_t system_now_ns();

struct CounterScale {
  static constexpr int kFractionBits = 32;
  int64_t ns_per_tick;  // Fixed point; 0 while the counter is not in use.
  int64_t origin_ticks;
  int64_t origin_ns;
};

inline CounterScale counter_scale{};

inline int64_t now_ns() {
#if defined(__x86_64__)
  if (counter_scale.ns_per_tick != 0) [[likely]] {
    const int64_t ticks = static_cast<int64_t>(__builtin_ia32_rdtsc()) - counter_scale.origin_ticks;
    const auto scaled = static_cast<__int128_t>(ticks) * counter_scale.ns_per_tick;
    return counter_scale.origin_ns + static_cast<int64_t>(scaled >> CounterScale::kFractionBits);
  }
#endif
  return system_now_ns();
}

}  // namespace waitlab::platform
