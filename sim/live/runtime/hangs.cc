#include "sim/live/runtime/hangs.h"

#include <cstdio>

#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/clients.h"
#include "sim/live/runtime/extension.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/turns.h"
#include "sim/live/runtime/wait_hooks.h"

namespace waitlab::sim::live {
namespace {

// A backend with no timer of its own depends on another process. That gets a minute, or less if
// timers are going off all the while.
constexpr int64_t kPatienceNs = 60 * kSecondNs;
constexpr int64_t kBusyPatienceNs = 3 * kSecondNs;
constexpr uint32_t kBusyTimerCount = 100;
constexpr uint32_t kOwnTimersMax = 2000;
constexpr uint32_t kSpinsMax = 20'000;

Process& server_of(uint32_t client) {
  Process* backend = process_of(client);
  return backend != nullptr ? *backend : postmaster();
}

bool will_some_client_wake() {
  for (uint32_t client = 0; client < kSessionsMax; ++client) {
    const Process* backend = process_of(client);
    const bool has_timer = backend != nullptr && backend->blockage.deadline_ns != kNever;
    if (is_pausing(client) || (has_timer && is_client_waiting_for_server(client))) return true;
  }
  return false;
}

uint32_t first_unanswered_client() {
  uint32_t client = 0;
  while (client < kChecker && !is_client_waiting_for_server(client)) ++client;
  return client;
}

[[noreturn]] void report_waiting(const char* manner) {
  std::array<char, 1024> others{};
  size_t size = 0;
  for (uint32_t client = 0; client < kSessionsMax; ++client) {
    const Process* backend = process_of(client);
    if (backend == nullptr || backend == self || !is_client_waiting_for_server(client)) continue;
    size += std::snprintf(&others[size], others.size() - size, "; so does {#%u}, in %s", client,
                          name_of_wait(*backend).data());
  }
  report_fatal(FindingKind::kHang, "{#%u} %s, in %s%s", self->thread, manner,
               name_of_wait(*self).data(), others.data());
}

}  // namespace

HangDetector::HangDetector() : since_ns_(now_ns()) {}

bool HangDetector::is_worth_waiting_until(int64_t timer_ns) {
  const int64_t patience_ns = ++timer_count_ > kBusyTimerCount ? kBusyPatienceNs : kPatienceNs;
  if (will_some_client_wake() || timer_ns - since_ns_ <= patience_ns) return true;
  if (hang_up_finished_clients()) {
    *this = {};
    return false;
  }
  // It reports for itself, so that the stack is the one that matters.
  Process& stuck = server_of(first_unanswered_client());
  accused_ = &stuck;
  wake(stuck);
  return false;
}

void HangDetector::notice_step() {
  if (++step_count_ <= channel->request.options.patience_steps) return;
  report_fatal(FindingKind::kHang, "no client has had an answer for %lu steps, and {#%u} runs on",
               step_count_ - 1, self->thread);
}

uint32_t HangDetector::notice_spin() {
  if (++spin_count_ <= kSpinsMax) return spin_count_;
  report_fatal(FindingKind::kHang, "{#%u} spins on shared memory that nobody changes",
               self->thread);
}

void HangDetector::notice_waking(const Blockage& from) {
  if (accused_ == self) report_waiting("waits for ever");
  const bool is_own_timer = from.deadline_ns <= now_ns() && self->thread < kSessionsMax &&
                            is_client_waiting_for_server(self->thread);
  if (is_own_timer && ++own_timer_count_ > kOwnTimersMax) {
    if (!hang_up_finished_clients()) report_waiting("goes back to sleep for ever");
    *this = {};
  }
}

void HangDetector::notice_delay() { since_ns_ = now_ns(); }

}  // namespace waitlab::sim::live
