// One simulated process, as the subject sees it. It makes the calls, writes each into the history,
// and offers the faults. It expects nothing: that is for the properties.
#pragma once

#include <cerrno>

#include "sim/model/cluster.h"
#include "sim/model/hook_chain.h"
#include "sim/model/private_stores.h"
#include "sim/model/process_clock.h"
#include "sim/subject/seam.h"

namespace waitlab::sim {

// Thrown once a jump has left the subject's frames.
struct HookError {};
struct ProcessKilled {};

// Where a fault can strike.
enum class Occasion : uint8_t {
  kStep,
  kClockRead,
  kAllocation,
  kBetweenBarriers,  // These two: a step that is no compiler barrier, and the end of a call.
  kReturn,
};

class Process final : public Caller {
 public:
  struct Options {
    uint32_t slot;
    uint32_t backend_type;
    int32_t pid = 0;  // 0 for a new one.
    int64_t start_ns = 0;
    bool mortal = false;
  };
  enum Jump : int { kHookThrew = 1, kKilled };

  // Does not call the subject; start() does.
  Process(Cluster& the_cluster, Options options);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() override;

  [[nodiscard]] uint32_t slot() const { return options_.slot; }
  [[nodiscard]] int32_t pid() const { return owner_.pid; }
  [[nodiscard]] waitlab_level level() const { return level_; }
  [[nodiscard]] bool is_mortal() const { return options_.mortal; }
  [[nodiscard]] bool is_in_hook() const override { return timed_depth_ != 0; }
  [[nodiscard]] bool is_visiting() const { return is_visiting_; }
  [[nodiscard]] Sample sample() const;
  // The innermost. It may move at the next step.
  Call* current_call() { return call_ == kNoCall ? nullptr : &cluster.logged<Call>(call_); }

  // Sleeps while the CPU quota is used up.
  void await_cpu();

  // ---- The subject's functions. Each does nothing if the subject lacks the feature. ----

  void start(waitlab_level level);
  void exit();
  void die();
  void set_level(waitlab_level level);
  void safe_point();
  void flush();
  void start_wait(uint32_t event);
  void end_wait();
  // A short wait from a signal handler or another's hook.
  void wait_on_the_side(uint32_t event);
  void clean_up_after_error();
  void observe(const waitlab_signal& signal);
  void write_marker(const waitlab_record& marker);
  void end_session();
  waitlab_hooks exchange_hooks(waitlab_hooks replacement);
  void reset_own();
  void count_io(uint32_t io, uint32_t operation_count, int64_t duration_ns);
  void flush_io(bool force);
  // One of the calls that anyone may make, which may be cut short like any other.
  void visit(absl::FunctionRef<void()> work);

  // The subject is about to run code that its compiler cannot see.
  void leave_subject();

  Cluster& cluster;
  ProcessClock clock;
  HookChain hooks{*this};

  // What the server shows the subject, and the truth that it does not.
  waitlab_server_state state{};
  Label label;
  Nesting nesting = Nesting::kTopLevel;
  std::optional<int64_t> query_id;  // Of the outermost hooked call, for the sampler.

  int errno_at_stake = EDOM;  // What errno holds at each start and end, outside an EINTR loop.

  // For faults to set.
  bool in_signal_handler = false;
  bool refuses_allocation = false;  // The one that is being asked for.
  PrivateStores private_stores{{}};

 private:
  static constexpr size_t kNoCall = SIZE_MAX;

  void before_step(const Operation& operation) override;
  int64_t read_clock(const Operation& operation) override;
  bool may_allocate(const Operation& operation) override;
  void leave_fast_path(std::string_view what, Site site) override;
  [[nodiscard]] std::span<const std::byte> own_state() const override { return subject_state_; }
  [[nodiscard]] bool times_lock_waits() const override { return level_ != WAITLAB_OFF; }
  void wait_for_lock(uint32_t id) override;
  void subject_raised(const char* message, Site site) override;

  // Returns the entry of the history.
  template <typename What>
  Call& call(What what, absl::FunctionRef<void(void* state)> work);
  template <typename What>
  void timed_edge(What what, uint32_t event);
  void rethrow(int jump);
  // Returns whether any struck.
  bool offer_faults(Occasion occasion, const Operation& operation) {
    return faults_by_occasion_[size_t(occasion)] != 0 && offer_each_fault(occasion, operation);
  }
  bool offer_each_fault(Occasion occasion, const Operation& operation);

  const Options options_;
  std::array<FaultSet, size_t(Occasion::kReturn) + 1> faults_by_occasion_{};
  waitlab_owner owner_{};
  std::vector<std::byte> subject_state_;
  waitlab_level level_ = WAITLAB_OFF;
  volatile uint32_t wait_word_ = 0;
  uint64_t wait_count_ = 0;
  bool in_untimed_wait_ = false;

  size_t call_ = kNoCall;
  uint32_t timed_depth_ = 0;
  bool is_visiting_ = false;
  bool has_exited_ = false;
};

}  // namespace waitlab::sim
