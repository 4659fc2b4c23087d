#include "hooks/record/native/clock.h"

#include <cstdio>
#include <cstring>
#include <ctime>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace waitlab::platform {

int64_t system_now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

#if defined(__x86_64__)
namespace {

bool counter_is_invariant() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) != 0 && (edx & (1U << 8)) != 0;
}

// The kernel stops offering the counter as a clock source if the cores disagree about it.
bool kernel_trusts_counter() {
  FILE* file =
      std::fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "r");
  if (file == nullptr) return false;
  char sources[128] = {};
  const bool read = std::fgets(sources, sizeof sources, file) != nullptr;
  std::fclose(file);
  return read && std::strstr(sources, "tsc ") != nullptr;
}

struct Reading {
  int64_t ticks;
  int64_t ns;
};

// The tightest of several tries, since any one of them may be interrupted.
Reading read_both_clocks() {
  Reading best{};
  int64_t best_spread = INT64_MAX;
  for (int attempt = 0; attempt < 16; ++attempt) {
    const auto before = static_cast<int64_t>(__builtin_ia32_rdtsc());
    const int64_t ns = system_now_ns();
    const int64_t spread = static_cast<int64_t>(__builtin_ia32_rdtsc()) - before;
    if (spread < best_spread) {
      best_spread = spread;
      best = {.ticks = before + spread / 2, .ns = ns};
    }
  }
  return best;
}

}  // namespace

bool calibrate_clock() {
  if (counter_scale.ns_per_tick != 0) return true;
  if (!counter_is_invariant() || !kernel_trusts_counter()) return false;
  constexpr int64_t kCalibrationNs = 20'000'000;
  const Reading first = read_both_clocks();
  while (system_now_ns() - first.ns < kCalibrationNs) {
    const timespec nap = {.tv_sec = 0, .tv_nsec = kCalibrationNs};
    nanosleep(&nap, nullptr);
  }
  const Reading last = read_both_clocks();
  if (last.ticks <= first.ticks) return false;
  const auto elapsed = static_cast<__int128_t>(last.ns - first.ns) << CounterScale::kFractionBits;
  counter_scale = {.ns_per_tick = static_cast<int64_t>(elapsed / (last.ticks - first.ticks)),
                   .origin_ticks = last.ticks,
                   .origin_ns = last.ns};
  return true;
}
#else
bool calibrate_clock() { return false; }
#endif

}  // namespace waitlab::platform
