// One simulated process, as the subject sees it. It makes the calls, writes each into the history,
// and injects the faults. It expects nothing: that is for the checkers.
#pragma once

#include "sim/server/cluster.h"
#include "sim/subject/seam.h"

namespace waitlab::sim {

// Thrown once a jump has left the subject's frames.
struct HookError {};
struct ProcessKilled {};

class Process final : public Host {
 public:
  struct Options {
    uint32_t slot;
    uint32_t backend_type;
    int32_t pid = 0;  // 0 for a new one.
    int64_t start_ns = 0;
    bool mortal = false;
  };

  // Does not call the subject; start() does.
  Process(Cluster& cluster, Options options);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() override;

  [[nodiscard]] uint32_t slot() const { return options_.slot; }
  [[nodiscard]] waitlab_owner owner() const { return owner_; }
  [[nodiscard]] waitlab_level level() const { return level_; }
  [[nodiscard]] uint32_t backend_type() const { return options_.backend_type; }
  [[nodiscard]] uint32_t published_wait() const { return wait_word_; }
  [[nodiscard]] uint64_t wait_count() const { return wait_count_; }
  std::vector<Note>& notes() { return cluster_.history.lives[life_].notes; }

  // ---- Time. A process's clock runs ahead of the engine's until it next sleeps. ----

  [[nodiscard]] int64_t now_ns() const { return std::max(own_now_ns_, cluster_.engine.now_ns()); }
  void spend(int64_t duration_ns) { own_now_ns_ = now_ns() + duration_ns; }
  void sleep(int64_t duration_ns);
  // Sleeps while the CPU quota is used up.
  void await_cpu();

  // ---- The subject's functions. Each does nothing if the subject lacks the feature. ----

  void start();
  void exit();
  void record_death();
  void set_level(waitlab_level level);
  void safe_point();
  void flush();
  void start_wait(uint32_t event);
  void end_wait();
  void clean_up_after_error();
  void observe(const waitlab_signal& signal);
  void end_session();
  void reset_own();
  void count_io(uint32_t io, uint32_t operation_count, int64_t duration_ns);
  void flush_io(bool force);

  // ---- Other users of the hooks ----

  void install_hook(HookManner manner);
  // Only the hook that was installed last can be taken out.
  void remove_hook();
  void switch_hooks(bool on);

  // What the server shows the subject, and the truth that it does not.
  waitlab_server_state state{};
  Label label;
  Nesting nesting = Nesting::kTopLevel;
  std::optional<int64_t> query_id;  // Of the outermost hooked call, for the sampler.

  // A reader's call may be cut short like any other.
  template <typename Work>
  void run_protected(Work work) {
    cluster_.spend_budget();
    in_reader_call_ = true;
    const int jump = cluster_.engine.call_protected(work);
    in_reader_call_ = false;
    rethrow(jump);
  }

 private:
  enum Jump : int { kHookThrew = 1, kKilled };

  struct ChainedHook {
    Process* process;
    HookManner manner;
    bool below_subject;  // It was there before the subject installed its own.
    waitlab_hooks previous{};
    bool running = false;
    uint32_t call_count = 0;
  };

  void before_step() override;
  int64_t read_clock() override;
  void leave_fast_path(std::string_view what, Site site) override;
  bool may_allocate() override;
  void wait_for_lock(uint32_t id) override;
  void subject_raised(const char* message, Site site) override;

  template <typename Work>
  void call(Call&& entry, Work work);
  template <typename Work>
  void call_unlogged(int64_t cost_ns, Work work);
  void timed_edge(CallKind kind, uint32_t event);
  void rethrow(int jump);
  bool strikes(Decision fault);
  void handle_signal();
  waitlab_hooks exchange_hooks(waitlab_hooks hooks);
  static void run_chained_hook(ChainedHook& hook, bool is_begin, uint32_t event);
  void misbehave(ChainedHook& hook, bool is_begin);

  Call& call_at(size_t index) { return cluster_.history.calls[slot()][index]; }
  Call* current_call() { return current_call_ == kNoCall ? nullptr : &call_at(current_call_); }
  [[nodiscard]] bool is_in_hook() const { return timed_depth_ != 0; }
  void* subject_state() { return subject_state_.get(); }

  static constexpr size_t kNoCall = SIZE_MAX;

  Cluster& cluster_;
  const Options options_;
  const size_t life_;
  waitlab_owner owner_{};
  std::unique_ptr<std::byte[]> subject_state_;
  volatile uint32_t wait_word_ = 0;
  uint64_t wait_count_ = 0;
  bool in_untimed_wait_ = false;
  waitlab_level level_ = WAITLAB_OFF;
  bool subject_has_hooks_ = false;

  int64_t own_now_ns_;
  int64_t clock_offset_ns_ = 0;
  int64_t last_reading_ns_ = 0;

  size_t current_call_ = kNoCall;
  uint32_t timed_depth_ = 0;
  bool handling_signal_ = false;
  bool in_reader_call_ = false;

  std::vector<std::unique_ptr<ChainedHook>> chained_hooks_;
  std::optional<waitlab_hooks> switched_off_hooks_;
};

}  // namespace waitlab::sim
