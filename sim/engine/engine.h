// Runs threads on fibers, one at a time, as the scheduler says, so that a run depends on nothing
// but its strategy. It knows nothing of PostgreSQL.
//
// Without a strategy, shared accesses are plain ones. With one, each is a step.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <csetjmp>

#include "sim/engine/account.h"
#include "sim/engine/fiber.h"
#include "sim/engine/plain.h"
#include "sim/engine/scheduler.h"
#include "sim/engine/shared_memory.h"
#include "sim/engine/spin_watch.h"

namespace waitlab::sim {

// Thrown through a thread's own frames when the run is being abandoned.
struct RunStopped {};

class Engine {
 public:
  static constexpr uint32_t kStepsMax = 1'000'000;  // Per thread.

  struct Options {
    Strategy* strategy = nullptr;
    uint32_t thread_count = 0;  // Of a search: no thread's id reaches it.
    bool weak_memory = false;
    bool keep_account = false;
    std::function<void(const Deviation&)> on_deviation;
    // For a run that must depend only on what its threads read, and not on the order of steps that
    // commute. The host's calls and its own state are steps too, and spins are watched for.
    bool is_causal = false;
    bool keep_features = false;
  };

  // One thing that an access to a word may do.
  struct Outcome {
    uint32_t age;  // Of the store that it reads, or goes just after.
    bool writes;
    bool is_spurious;
  };

  // Told of each step of its thread, before the operation happens.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void before_step(const Operation& operation) = 0;
    // What the thread's code keeps besides its stack, in whole words.
    [[nodiscard]] virtual std::span<const std::byte> own_state() const { return {}; }
  };

  // The process's one engine. Stacks and memory are costly to map, so runs share them.
  static Engine& instance() {
    if (instance_ == nullptr) [[unlikely]] {
      instance_ = new Engine;
    }
    return *instance_;
  }

  // ---- Before and after a run ----

  void reset(Options options);
  void run();
  [[nodiscard]] const Schedule& schedule() const { return scheduler_.schedule(); }
  [[nodiscard]] const std::vector<Hazard>& hazards() const { return memory_.hazards(); }
  [[nodiscard]] bool was_stopped() const { return stopping_; }
  [[nodiscard]] const char* exceeded_limit() const { return exceeded_limit_; }
  // Each is two steps that followed each other, in one thread or across a switch, or a stale
  // access.
  std::vector<uint32_t> take_features() { return std::move(features_); }
  [[nodiscard]] const SharedMemory& memory() const { return memory_; }
  [[nodiscard]] const std::vector<AccountLine>& account() const { return account_; }
  std::vector<AccountLine> take_account() { return std::move(account_); }

  // ---- Threads and time ----

  // REQUIRES: `id` is not running. May be called from another thread.
  void spawn(ThreadId id, int64_t start_ns, std::function<void()> body);
  [[nodiscard]] bool is_running(ThreadId id) const { return scheduler_.is_alive(id); }
  [[nodiscard]] ThreadId current_thread() const { return current_->id; }  // 0 outside a run.
  [[nodiscard]] int64_t now_ns() const { return scheduler_.now_ns(); }
  // Returns at the deadline, or earlier after a wake().
  void block_until(int64_t deadline_ns);
  void wake(ThreadId id, int64_t at_ns) { scheduler_.wake(id, at_ns); }
  void set_observer(Observer* observer) { current_->observer = observer; }
  [[nodiscard]] Observer* observer() const { return current_->observer; }

  // ---- Operations ----

  uint64_t load(const Operation& load);
  void store(const Operation& store, uint64_t value);
  // An addition, an exchange or a compare-exchange.
  struct Update {
    uint64_t old;
    bool wrote;
  };
  Update update(const Operation& update, uint64_t operand);
  bool try_lock(const Operation& lock);
  void wait_for_lock(uint32_t id);
  // Any that neither takes nor gives a value. An allocation's step comes before allocate(), so that
  // the caller can refuse it in between.
  void perform(const Operation& operation) {
    if (searching_) perform_in_search(operation);
  }
  void* allocate(size_t size, Site site);

  // Asks the strategy whether this fault strikes at the current step.
  bool strikes(const Operation& operation, FaultId fault) {
    return searching_ && scheduler_.strikes(operation, fault);
  }
  [[nodiscard]] bool holds_lock() const { return current_->lock_count != 0; }
  [[nodiscard]] uint32_t stale_load_count() const { return current_->stale_load_count; }
  [[nodiscard]] bool keeps_account() const { return options_.keep_account; }
  void remark(std::string what);
  [[nodiscard]] bool is_searching() const { return searching_; }
  [[nodiscard]] bool has_weak_memory() const { return options_.weak_memory; }
  [[nodiscard]] bool is_causal() const { return options_.is_causal; }

  // ---- For a strategy that looks before it lets a thread go on ----

  // Every one that the memory model allows now, newest first.
  void list_outcomes(ThreadId thread, const Operation& access, std::vector<Outcome>& outcomes);
  SpinWatch& spin_watch(ThreadId thread) { return threads_[thread]->spin_watch; }
  [[nodiscard]] const void* stack_top() const { return current_->fiber.stack_top(); }
  // Whether a spinning thread's next round would see just what its last one did.
  bool would_spin_again(ThreadId thread);
  // Each thread unwinds once it next runs.
  void abandon() { stopping_ = true; }

  // ---- Code that exceptions must not cross ----

  // Runs `call`, and returns 0 or the code that jump_out() was given. A jump goes to the thread's
  // outermost protected call, and skips every destructor on the way.
  int call_protected(absl::FunctionRef<void()> call);
  [[nodiscard]] bool is_protected() const { return current_->jump != nullptr; }
  [[noreturn]] void jump_out(int code);
  // These two abandon the run: every thread unwinds by RunStopped.
  [[noreturn]] void stop();
  [[noreturn]] void exceed(const char* limit);

 private:
  struct Thread {
    Thread() = default;
    explicit Thread(ThreadId thread_id) : fiber(&Engine::thread_main, this), id(thread_id) {}

    Fiber fiber;
    ThreadId id = 0;
    uint32_t steps_in_call = 0;  // Since its latest outermost protected call began.
    uint32_t stale_load_count = 0;
    uint32_t lock_count = 0;
    bool may_try_again = false;  // For its lock, without blocking first.
    SpinWatch spin_watch;
    Observer* observer = nullptr;
    sigjmp_buf* jump = nullptr;
    std::function<void()> body;
  };

  Engine() { accesses_are_plain = true; }
  static void thread_main(void* thread);
  void switch_to(ThreadId next);
  void step(const Operation& operation);
  [[noreturn]] void run_out_of_steps();
  WordId locate(const Operation& access);
  [[nodiscard]] uint32_t staleness_max(ThreadId thread, WordId word) const {
    return options_.weak_memory ? memory_.model.staleness_max(thread, word) : 0;
  }
  uint32_t choose_age(WordId word, const Operation& access);
  uint32_t choose_age_up_to(uint32_t max, WordId word, const Operation& access);
  [[nodiscard]] bool would_write(WordId word, const Operation& access, uint32_t age) const;
  void perform_in_search(const Operation& operation);
  void unlock(const Operation& unlock);
  void tell(AccountLine line);
  void add_feature(const Operation& operation, bool is_stale);

  inline static Engine* instance_ = nullptr;

  Options options_;
  bool searching_ = false;  // There is a strategy, and a thread is running.
  bool stopping_ = false;
  const char* exceeded_limit_ = nullptr;
  Scheduler scheduler_;
  SharedMemory memory_;
  Thread main_;
  Thread* current_ = &main_;
  std::vector<std::unique_ptr<Thread>> threads_;
  std::array<ThreadSet, SharedMemory::kLockCount> lock_waiters_{};
  std::vector<AccountLine> account_;
  std::vector<uint32_t> features_;
  uint32_t last_place_ = 0;  // These two: of the step before.
  ThreadId last_thread_ = 0;
};

// State of the host's own that several threads use. Each use is an operation, so that a strategy
// can tell which steps commute.
template <typename State>
class SharedState {
 public:
  template <typename... Arguments>
  explicit SharedState(Arguments&&... arguments) : state_(std::forward<Arguments>(arguments)...) {}

  [[nodiscard]] const State& read() const { return announce(Operation::Kind::kReadState), state_; }
  State& write() { return announce(Operation::Kind::kWriteState), state_; }

 private:
  void announce(Operation::Kind kind) const {
    if (!Engine::instance().is_causal()) return;
    Engine::instance().perform(
        {.kind = kind, .size = sizeof state_, .address = reinterpret_cast<uintptr_t>(&state_)});
  }

  State state_;
};

}  // namespace waitlab::sim
