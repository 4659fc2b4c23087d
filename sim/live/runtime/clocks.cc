#include "sim/live/runtime/clocks.h"

#include <sys/resource.h>
#include <sys/time.h>

#include <ctime>

#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/signals.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"

namespace waitlab::sim::live {
namespace {

constexpr int64_t kCalendarOriginNs = 1'735'689'600 * kSecondNs;  // The start of 2025.

// The server tells statements and portals apart by their timestamps, so no two may be equal even
// while time stands still.
WAITLAB_SHARED int64_t calendar_lead_ns = 0;

int64_t read_steady_ns() {
  enter_runtime();
  notice_clock_read();
  return now_ns();
}

int64_t read_calendar_ns() {
  const int64_t steady_ns = read_steady_ns();
  calendar_lead_ns += 1000;
  return kCalendarOriginNs + steady_ns + calendar_lead_ns;
}

timespec as_timespec(int64_t ns) { return {ns / kSecondNs, ns % kSecondNs}; }
timeval as_timeval(int64_t ns) { return {ns / kSecondNs, ns % kSecondNs / 1000}; }

}  // namespace

uint64_t read_time_stamp_counter() { return read_steady_ns(); }

bool sleep_until(int64_t deadline_ns) {
  while (!deliver_signals()) {
    if (now_ns() >= deadline_ns) return true;
    block({.kind = Blockage::Kind::kSleep, .deadline_ns = deadline_ns});
  }
  return now_ns() >= deadline_ns;
}

WAITLAB_REPLACE(int, clock_gettime, (clockid_t clock, timespec* time)) {
  const bool is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
  *time = as_timespec(is_calendar ? read_calendar_ns() : read_steady_ns());
  return 0;
}

WAITLAB_REPLACE(int, gettimeofday, (timeval * time, void* /*zone*/)) {
  *time = as_timeval(read_calendar_ns());
  return 0;
}

WAITLAB_REPLACE(time_t, time, (time_t * result)) {
  const time_t seconds = read_calendar_ns() / kSecondNs;
  if (result != nullptr) *result = seconds;
  return seconds;
}

WAITLAB_REPLACE(int, getrusage, (int /*who*/, rusage* usage)) {
  *usage = {.ru_utime = as_timeval(read_steady_ns())};
  return 0;
}

WAITLAB_REPLACE(clock_t, clock, ()) { return read_steady_ns() / (kSecondNs / CLOCKS_PER_SEC); }

WAITLAB_REPLACE(int, nanosleep, (const timespec* duration, timespec* left)) {
  enter_runtime();
  const int64_t deadline_ns = now_ns() + duration->tv_sec * kSecondNs + duration->tv_nsec;
  if (sleep_until(deadline_ns)) return 0;
  if (left != nullptr) *left = as_timespec(deadline_ns - now_ns());
  return fail_with(EINTR);
}

WAITLAB_REPLACE(int, usleep, (useconds_t duration_us)) {
  const timespec duration = as_timespec(int64_t{duration_us} * 1000);
  return replaced_nanosleep(&duration, nullptr);
}

WAITLAB_REPLACE(unsigned, sleep, (unsigned seconds)) {
  timespec duration = {seconds, 0};
  return replaced_nanosleep(&duration, &duration) == 0 ? 0 : static_cast<unsigned>(duration.tv_sec);
}

WAITLAB_REPLACE(int, sched_yield, ()) { return replaced_usleep(1) == 0 ? 0 : -1; }

}  // namespace waitlab::sim::live
