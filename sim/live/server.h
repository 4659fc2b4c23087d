// A real PostgreSQL under the runtime, as the driver sees it: something that plays scripts.
//
// Until a snapshot is taken, each script goes on from where the last one ended. After that, each
// starts from the snapshot.
#pragma once

#include "sim/live/cluster.h"
#include "sim/live/runtime/channel.h"

namespace waitlab::sim::live {

struct LoggedEntry : Entry {
  std::string_view text;
};

// Its texts and touches last until the server next plays.
struct Playback {
  Ending ending = Ending::kFinished;
  std::vector<LoggedEntry> entries;
  Schedule schedule;
  std::span<const MadeTouch> touches;
  uint64_t step_count = 0;
  uint64_t hook_call_count = 0;
  uint64_t step_digest = 0;
  int64_t began_ns = 0;
  int64_t ended_ns = 0;
};

class Server {
 public:
  // It starts with its first script. The cluster must outlive it.
  Server(const Cluster& cluster, bool allows_debugger);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // In a forked copy of the process that made it, this leaves the server alone.
  ~Server();

  // Throws OverLimit. REQUIRES: can_play().
  Playback play(const Script& script, const RunOptions& options, Plan& plan);
  void take_snapshot();

  // Not after a process has died in earnest, or a script has failed with no snapshot to return to.
  [[nodiscard]] bool can_play() const { return loss_.empty() && !is_spoilt_; }
  [[nodiscard]] const CodeCoverage& coverage() const { return channel_->coverage; }
  // What it wrote before the runtime could take that over, or because that had failed.
  [[nodiscard]] std::string output() const;
  // Of the process that ended the last run, which is still where it was then.
  [[nodiscard]] pid_t last_real_pid() const;

 private:
  void write_script(const Script& script);
  void lend_baton();
  [[nodiscard]] pid_t running_real_pid() const;

  const Cluster& cluster_;
  pid_t maker_;
  int channel_fd_;
  int output_fd_;
  Channel* channel_;
  pid_t postmaster_ = 0;
  uint32_t epoch_ = 0;
  bool has_snapshot_ = false;
  bool is_spoilt_ = false;
  std::string loss_;  // Why the baton will never come back.
};

}  // namespace waitlab::sim::live
