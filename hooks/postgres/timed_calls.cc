#include "hooks/postgres/timed_calls.h"

#include <semaphore.h>

#include <array>
#include <utility>

#include "hooks/postgres/imports.h"
#include "hooks/postgres/server_process.h"

namespace waitlab::postgres {
namespace {

// Without the first two, latch and LWLock waits would go unseen.
constexpr size_t kRequiredCallCount = 2;
constexpr std::array kBlockingCalls = {"epoll_wait",
                                       "sem_wait",
                                       "read",
                                       "__read_chk",
                                       "pread",
                                       "preadv",
                                       "write",
                                       "pwrite",
                                       "pwritev",
                                       "fsync",
                                       "fdatasync",
                                       "sync_file_range",
                                       "syncfs",
                                       "ftruncate",
                                       "posix_fallocate",
                                       "posix_fadvise",
                                       "copy_file_range",
                                       "select",
                                       "nanosleep",
                                       "system",
                                       "io_uring_submit",
                                       "io_uring_wait_cqes"};

// Each of them takes at most six integers or pointers, and returns one. Those all travel in
// registers, so one signature serves.
using Word = uintptr_t;
using BlockingCall = Word (*)(Word, Word, Word, Word, Word, Word);

std::array<void*, kBlockingCalls.size()> original_calls;
void* original_sem_trywait;

template <size_t kIndex>
[[gnu::hot]] Word timed_call(Word a, Word b, Word c, Word d, Word e, Word f) {
  const auto call = reinterpret_cast<BlockingCall>(original_calls[kIndex]);
  if (!this_process.should_time_call()) return call(a, b, c, d, e, f);
  this_process.before_call();
  const Word result = call(a, b, c, d, e, f);
  this_process.after_call();
  return result;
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
  return std::array{Import{kBlockingCalls[kIndex], reinterpret_cast<void*>(timed_call<kIndex>),
                           &original_calls[kIndex], kIndex < kRequiredCallCount}...,
                    Import{"sem_trywait", reinterpret_cast<void*>(notice_new_process),
                           &original_sem_trywait, true}};
}

}  // namespace

void wrap_blocking_calls() {
#ifdef EXEC_BACKEND
  const Refusal refusal = {"this server's processes do not inherit the postmaster's memory"};
#else
  const Refusal refusal =
      redirect_imports(make_imports(std::make_index_sequence<kBlockingCalls.size()>()));
#endif
  if (refusal.reason == nullptr) return;
  ereport(
      ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
      errmsg("pg_waitlab cannot time this server's waits: %s%s", refusal.reason, refusal.symbol),
      errhint("Remove pg_waitlab from shared_preload_libraries."));
}

}  // namespace waitlab::postgres
