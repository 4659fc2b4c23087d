// Runs threads on fibers in virtual time, one at a time, so that a run depends on nothing but its
// strategy. It knows nothing of PostgreSQL.
//
// Without a strategy a thread runs until it blocks, and shared accesses are plain ones. With one,
// each shared access is a step, at which the strategy may switch threads or make a load stale.
#pragma once

#include <csetjmp>
#include <functional>
#include <memory>
#include <optional>

#include "sim/engine/fiber.h"
#include "sim/engine/memory_model.h"
#include "sim/engine/plain.h"

namespace waitlab::sim {

inline constexpr int64_t kForever = INT64_MAX;

// One line of a run's step-by-step account.
struct AccountLine {
  ThreadId thread;
  uint32_t step;  // 0 for a remark.
  std::string what;
  Site site;
};

struct Hazard {
  enum class Kind : uint8_t { kRace, kBadAccess, kStuck };
  Kind kind;
  ThreadId thread;
  std::string detail;
};

// Thrown through a thread's own frames when the run is being abandoned.
struct RunStopped {};

class Engine {
 public:
  static constexpr uint32_t kThreadsMax = 256;
  static constexpr uint32_t kStepsMax = 1'000'000;  // Per thread.
  static constexpr uint32_t kLockCount = 32;

  struct Options {
    Strategy* strategy = nullptr;
    bool weak_memory = false;
    bool keep_account = false;
  };

  // Told of each step of its thread, before the access happens.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void before_step() = 0;
  };

  // The process's one engine. Stacks and the arena are costly to map, so runs share them.
  static Engine& instance() {
    if (instance_ == nullptr) [[unlikely]] {
      instance_ = new Engine;
    }
    return *instance_;
  }

  // ---- Before and after a run ----

  void reset(Options options);
  void run();
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const std::optional<Hazard>& hazard() const { return hazard_; }
  [[nodiscard]] bool is_too_long() const { return is_too_long_; }
  [[nodiscard]] const std::vector<AccountLine>& account() const { return account_; }

  // ---- Threads and time ----

  // REQUIRES: `id` is not running. May be called from another thread.
  void spawn(ThreadId id, int64_t start_ns, std::function<void()> body);
  [[nodiscard]] bool is_running(ThreadId id) const;
  // 0 outside a run.
  [[nodiscard]] ThreadId current_thread() const { return current_->id; }
  [[nodiscard]] int64_t now_ns() const { return now_ns_; }
  // Returns at the deadline, or earlier after a wake().
  void block_until(int64_t deadline_ns);
  void wake(ThreadId id, int64_t at_ns);
  void set_observer(Observer* observer) { current_->observer = observer; }
  [[nodiscard]] Observer* observer() const { return current_->observer; }

  // ---- Steps ----

  // A step that touches no shared memory.
  void pass(const char* what, Site site);
  uint64_t load(Word word, Order order, Site site);
  void store(Word word, uint64_t value, Order order, Site site);
  uint64_t fetch_add(Word word, uint64_t delta, Order order, Site site);
  bool compare_exchange(Word word, uint64_t expected, uint64_t desired, Order order, Site site);
  void fence(Order order, Site site);
  void plain_access(const void* address, size_t size, bool write, Site site);
  // These two are not steps, so that a caller can first take one and ask about a fault.
  void* allocate(size_t size, Site site);
  void deallocate(void* memory, Site site);
  bool try_lock(uint32_t id, bool exclusive, Site site);
  void wait_for_lock(uint32_t id);
  void unlock(uint32_t id, Site site);

  [[nodiscard]] bool holds_lock() const { return current_->lock_count != 0; }
  [[nodiscard]] uint32_t stale_load_count() const { return current_->stale_load_count; }
  // Asks the strategy whether this fault strikes at the current step.
  bool fault(Decision fault);
  [[nodiscard]] bool keeps_account() const { return options_.keep_account; }
  void remark(std::string what);

  // ---- Code that exceptions must not cross ----

  // Runs `call`, and returns 0 or the code that jump_out() was given. A jump goes to the thread's
  // outermost protected call, and skips every destructor on the way.
  template <typename Call>
  int call_protected(Call call) {
    return call_protected([](void* it) { (*static_cast<Call*>(it))(); }, &call);
  }
  [[nodiscard]] bool is_protected() const { return current_->jump != nullptr; }
  // REQUIRES: is_protected().
  [[noreturn]] void jump_out(int code);
  // Abandons the run: every thread unwinds by RunStopped.
  [[noreturn]] void stop();

 private:
  static constexpr uint64_t kEnded = UINT64_MAX;  // As a time to wake, later than kForever.

  struct Thread {
    Thread() = default;
    explicit Thread(ThreadId thread_id) : fiber(&Engine::thread_main, this), id(thread_id) {}

    Fiber fiber;
    ThreadId id = 0;

    uint32_t step = 0;
    uint32_t step_at_call = 0;  // When its latest outermost protected call began.
    uint32_t stale_load_count = 0;
    uint32_t lock_count = 0;
    uint32_t awaited_lock = kLockCount;
    Observer* observer = nullptr;
    sigjmp_buf* jump = nullptr;
    std::function<void()> body;
  };
  struct Lock {
    VectorClock after_exclusive;
    VectorClock after_shared;  // Readers do not synchronise with each other.
    ThreadSet holders;
    bool exclusive;
  };

  Engine() : memory_(arena_) { set_searching(false); }

  void set_searching(bool searching) {
    searching_ = searching;
    accesses_are_plain = !searching;
  }

  static void thread_main(void* thread);
  int call_protected(void (*call)(void*), void* argument);
  [[nodiscard]] Point point(bool synchronising) const {
    return {current_->id, current_->step, synchronising};
  }
  [[nodiscard]] bool several_are_able() const { return (able_ & (able_ - 1)) != 0; }
  void step(bool synchronising);
  void preempt_for(ThreadId chosen);
  [[noreturn]] void run_out_of_steps();
  void give_way();
  void switch_to(Thread& next);
  void set_wake(ThreadId id, uint64_t wake_ns);
  void report(Hazard::Kind kind, std::string detail);
  void judge(MemoryModel::Verdict verdict, Site site);
  MemoryModel::Location& locate(Word word, Site site);
  void tell(const char* verb, Order order, uint64_t value, Site site);

  inline static Engine* instance_ = nullptr;

  Options options_;
  bool searching_ = false;  // There is a strategy, and a thread is running.
  bool stopping_ = false;
  bool is_too_long_ = false;
  ThreadSet able_ = 0;  // Of the first 32 threads, those that are not blocked for good.
  int64_t now_ns_ = 0;
  Thread main_;
  Thread* current_ = &main_;
  std::vector<std::unique_ptr<Thread>> threads_;
  uint32_t thread_count_ = 0;  // Of this run.
  // When each thread next runs. They are together because every switch looks for the earliest.
  std::array<uint64_t, kThreadsMax> wakes_ns_{};
  Arena arena_;
  MemoryModel memory_;
  uint32_t block_count_ = 0;
  std::array<Lock, kLockCount> locks_{};
  uint32_t used_locks_ = 0;
  Schedule schedule_;
  std::optional<Hazard> hazard_;
  std::vector<AccountLine> account_;
};

}  // namespace waitlab::sim
