// What a thread does that another thread could notice. Strategies and the memory model see these
// and nothing else, so they serve fibers and real processes alike.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>

namespace waitlab::sim {

using ThreadId = uint32_t;
using ThreadSet = uint64_t;  // One bit each.
inline constexpr ThreadId kNoThread = UINT32_MAX;
inline constexpr uint32_t kSearchThreadsMax = 64;

constexpr ThreadSet thread_bit(ThreadId thread) {
  return thread < kSearchThreadsMax ? ThreadSet{1} << thread : 0;
}

enum class Order : uint8_t { kRelaxed, kAcquire, kRelease, kAcqRel, kSeqCst };

struct Site {
  const char* file = "";
  int line = 0;
  bool is_named = false;  // The variable's name comes after the NUL that ends `file`.

  [[nodiscard]] std::string text() const { return file + (':' + std::to_string(line)); }
  [[nodiscard]] const char* name() const { return is_named ? file + std::strlen(file) + 1 : ""; }
  bool operator==(const Site& other) const {
    return line == other.line && (file == other.file || std::strcmp(file, other.file) == 0);
  }
};

struct Operation {
  enum class Kind : uint8_t {
    kLoad,
    kStore,
    kAdd,
    kExchange,
    kCompareExchange,
    kFence,
    kSignalFence,
    kPlainRead,
    kPlainWrite,
    kAllocate,
    kFree,
    kLock,  // These three: the address is the lock's number.
    kLockShared,
    kUnlock,
    kReadClock,
    kWait,
    kBlock,
    kCall,  // Into code that may synchronise, and that is not seen from inside.
    // These are steps only in causal order; see Engine::Options.
    kReadState,  // These two: of what the host's own code shares between threads.
    kWriteState,
    kEnterCall,  // Into the subject, on the thread's own account.
    kEnterRead,  // These two: around a call that looks at what other threads have done.
    kLeaveRead,
    kPeek,  // A plain read of a word by its only writer. It is never a step.
  };

  Kind kind = Kind::kWait;
  Order order = Order::kRelaxed;
  uint32_t size = 0;
  uintptr_t address = 0;
  Site site;
  // A weak compare-exchange, or an attempt on a lock by a thread that has something else to do.
  bool may_fail = false;
  Order order_on_failure = Order::kRelaxed;  // These two: of a compare-exchange.
  uint64_t expected = 0;

  [[nodiscard]] bool is_on_word() const { return kind <= Kind::kCompareExchange; }
  [[nodiscard]] bool takes_lock() const { return kind == Kind::kLock || kind == Kind::kLockShared; }
  // Anything but a relaxed load or store, of which there are far more.
  [[nodiscard]] bool synchronises() const {
    return kind > Kind::kStore || order != Order::kRelaxed;
  }
};

// A thread's steps are its operations at which another thread may run, counted from 1.
struct StepId {
  ThreadId thread = kNoThread;
  uint32_t step = 0;
};

}  // namespace waitlab::sim
