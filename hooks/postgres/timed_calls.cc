#include "hooks/postgres/timed_calls.h"

#include <semaphore.h>

#include <utility>

#include "hooks/postgres/blocking_calls.h"
#include "hooks/postgres/imports.h"
#include "hooks/postgres/server_process.h"

namespace waitlab::postgres {
namespace {

// Each call takes at most six integers or pointers, and returns one. Those all travel in registers,
// so one signature serves.
using Word = uintptr_t;
using AnyCall = Word (*)(Word, Word, Word, Word, Word, Word);

std::array<void*, kBlockingCalls.size()> original_calls;
void* original_sem_trywait;

template <size_t kIndex>
Word timed_call(Word a, Word b, Word c, Word d, Word e, Word f) {
  constexpr std::string_view kPurpose = kBlockingCalls[kIndex].purpose;
  const auto call = reinterpret_cast<AnyCall>(original_calls[kIndex]);
  const uint32_t event = this_process.event_to_time();
  if (event == 0) return call(a, b, c, d, e, f);
  if (kPurpose == "read" && !is_of_class(event, PG_WAIT_IO)) {
    const Word result = call(a, b, c, d, e, f);
    this_process.after_latch_wake_up();
    return result;
  }
  this_process.before_call(event);
  const Word result = call(a, b, c, d, e, f);
  const bool was_interrupted = static_cast<int>(result) == -1 && errno == EINTR;
  // The server makes an interrupted call again, but for a nap, which just ends early.
  this_process.after_call(was_interrupted && !is_of_class(event, PG_WAIT_TIMEOUT));
  if (kPurpose == "epoll_wait" && was_interrupted) this_process.after_latch_wake_up();
  return result;
}

static_assert(kBlockingCalls[0].purpose == "epoll_wait");

[[gnu::noinline]] int sleep_after_chores(int set, void* events, int event_count, int timeout_ms) {
  const auto sleep = [&](int ms) {
    return static_cast<int>(
        timed_call<0>(set, reinterpret_cast<Word>(events), event_count, ms, 0, 0));
  };
  constexpr int kRetryMs = record::PendingIo::kFlushIntervalNs / 1'000'000;
  if (this_process.do_chores() || (timeout_ms >= 0 && timeout_ms <= kRetryMs)) {
    return sleep(timeout_ms);
  }
  // Something had to be put off, and this sleep may be long.
  if (const int result = sleep(kRetryMs); result != 0) return result;
  this_process.do_chores();
  this_process.continue_wait();
  return sleep(timeout_ms < 0 ? timeout_ms : timeout_ms - kRetryMs);
}

// A process that sleeps on its latch is at rest, so that is where it does its chores.
[[gnu::hot]] int sleep_on_latch(int set, void* events, int event_count, int timeout_ms) {
  if (this_process.has_chores()) [[unlikely]] {
    return sleep_after_chores(set, events, event_count, timeout_ms);
  }
  const auto sleep =
      this_process.is_off() ? reinterpret_cast<AnyCall>(original_calls[0]) : timed_call<0>;
  return static_cast<int>(
      sleep(set, reinterpret_cast<Word>(events), event_count, timeout_ms, 0, 0));
}

// No hook runs when an auxiliary process starts. But every process drains its semaphore just after
// it has taken a PGPROC, outside any critical section, and that ends with a sem_trywait that fails.
int notice_new_process(sem_t* semaphore) {
  const int result = reinterpret_cast<int (*)(sem_t*)>(original_sem_trywait)(semaphore);
  const int saved_errno = errno;
  if (result != 0 && MyProc != nullptr) this_process.start();
  errno = saved_errno;
  return result;
}

template <size_t... kIndex>
auto make_imports(std::index_sequence<kIndex...> /*indexes*/) {
  return std::array{Import{kBlockingCalls[kIndex].symbol,
                           kIndex == 0 ? reinterpret_cast<void*>(sleep_on_latch)
                                       : reinterpret_cast<void*>(timed_call<kIndex>),
                           &original_calls[kIndex], kIndex == 0}...,
                    Import{"sem_trywait", reinterpret_cast<void*>(notice_new_process),
                           &original_sem_trywait, true}};
}

Refusal redirect_blocking_calls() {
#ifdef EXEC_BACKEND
  return {"this server's processes do not inherit the postmaster's memory"};
#else
  const Refusal refusal =
      redirect_imports(make_imports(std::make_index_sequence<kBlockingCalls.size()>()));
  if (refusal.reason != nullptr) return refusal;
  const std::string_view purpose = uncovered_purpose([](std::string_view symbol) {
    const auto* call = std::ranges::find(kBlockingCalls, symbol, &BlockingCall::symbol);
    return original_calls[call - kBlockingCalls.begin()] != nullptr;
  });
  if (purpose.empty()) return {};
  return {"the executable imports no known form of ", purpose.data()};
#endif
}

}  // namespace

void wrap_blocking_calls() {
  const Refusal refusal = redirect_blocking_calls();
  if (refusal.reason == nullptr) return;
  ereport(
      ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
      errmsg("pg_waitlab cannot time this server's waits: %s%s", refusal.reason, refusal.symbol),
      errhint("Remove pg_waitlab from shared_preload_libraries."));
}

}  // namespace waitlab::postgres
