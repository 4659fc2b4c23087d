#include "sim/live/server.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "sim/history/host.h"
#include "sim/support/check.h"

namespace waitlab::sim::live {
namespace {

constexpr timespec kLookInterval = {.tv_nsec = 100'000'000};
// The runtime notices a process that computes for too long. This is for one that is really asleep.
constexpr uint32_t kLooksMax = 1200;

bool has_exited(pid_t child) {
  siginfo_t details{};
  return waitid(P_PID, child, &details, WEXITED | WNOHANG | WNOWAIT) != 0 || details.si_pid != 0;
}

// Keeps this process on its present core for a while. In between, the kernel is free to move it to
// an idle one, so that several jobs spread out.
class CoreHold {
 public:
  CoreHold() {
    if (sched_getaffinity(0, sizeof allowed_, &allowed_) == 0) core_ = sched_getcpu();
    if (core_ != kAnyCore) bind_to_core(core_);
  }
  CoreHold(const CoreHold&) = delete;
  CoreHold& operator=(const CoreHold&) = delete;
  ~CoreHold() {
    if (core_ != kAnyCore) sched_setaffinity(0, sizeof allowed_, &allowed_);
  }

  [[nodiscard]] int32_t core() const { return core_; }

 private:
  cpu_set_t allowed_{};
  int32_t core_ = kAnyCore;
};

}  // namespace

Server::Server(const Cluster& cluster, bool allows_debugger)
    : cluster_(cluster),
      maker_(getpid()),
      channel_fd_(memfd_create("channel", 0)),
      output_fd_(memfd_create("output", MFD_CLOEXEC)) {
  void* memory = ftruncate(channel_fd_, sizeof(Channel)) != 0
                     ? MAP_FAILED
                     : mmap(nullptr, sizeof(Channel), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_NORESERVE, channel_fd_, 0);
  if (memory == MAP_FAILED) throw_system_error("cannot map memory to share with the server");
  channel_ = static_cast<Channel*>(memory);
  channel_->allows_debugger = allows_debugger;
}

Server::~Server() {
  // Its children die with it.
  if (postmaster_ != 0 && getpid() == maker_) {
    kill(postmaster_, SIGKILL);
    await_child(postmaster_);
  }
  munmap(channel_, sizeof(Channel));
  close(channel_fd_);
  close(output_fd_);
}

std::string Server::output() const {
  std::string text(4096, '\0');
  text.resize(std::max<ssize_t>(pread(output_fd_, text.data(), text.size(), 0), 0));
  return text;
}

void Server::write_script(const Script& script) {
  Request& request = channel_->request;
  request.bytes.clear();
  request.attachment.clear();
  const bool fits = request.attachment.append(script.attachment);
  WAITLAB_CHECK(fits);
  for (uint32_t client = 0; client < kSessionsMax; ++client) {
    request.cues[client].clear();
    for (const Cue& cue : script[client]) {
      const Request::Cue flat = {cue.kind, static_cast<uint32_t>(request.bytes.items().size()),
                                 static_cast<uint32_t>(cue.bytes.size()), cue.duration_ns};
      if (!request.bytes.append(cue.bytes) || !request.cues[client].append({&flat, 1})) {
        throw OverLimit("a real server's clients may send 16 MB, in 65,536 steps each");
      }
    }
  }
}

pid_t Server::running_real_pid() const {
  return channel_
      ->real_pids[channel_->running_slot.load(std::memory_order_relaxed) % kProcessesMax];
}

pid_t Server::last_real_pid() const {
  return channel_->real_pids[channel_->outcome.last_slot % kProcessesMax];
}

void Server::lend_baton() {
  const CoreHold hold;
  channel_->drivers_core = hold.core();
  if (postmaster_ == 0) {
    channel_->cores[0] = hold.core();
    channel_->baton.pass_to({.pid = -1});
    postmaster_ = cluster_.start_server(channel_fd_, output_fd_);
  } else {
    channel_->starter.epoch = epoch_;
    channel_->running_slot.store(channel_->starter.slot, std::memory_order_relaxed);
    channel_->baton.pass_to(channel_->starter);
  }
  const auto is_back = [&](uint64_t ticket) { return ticket == Seat{.epoch = epoch_}.ticket(); };
  uint64_t last_holder = 0;
  pid_t last_missing = 0;
  for (uint32_t look_count = 0; loss_.empty();) {
    const uint64_t holder = channel_->baton.await(Seat{}.slot, &kLookInterval, is_back);
    if (is_back(holder)) return;
    look_count = std::exchange(last_holder, holder) == holder ? look_count + 1 : 0;
    // A process that has just passed the baton on may exit, so one look proves nothing.
    const pid_t running = running_real_pid();
    const pid_t missing = running > 0 && getpgid(running) < 0 ? running : 0;
    if (has_exited(postmaster_) || (missing != 0 && missing == last_missing && look_count != 0)) {
      loss_ = "a process of the server has died, and the runtime could not catch that";
    } else if (look_count == kLooksMax) {
      loss_ = "a process of the server has not moved for two minutes";
    }
    last_missing = missing;
  }
  if (const std::string text = output(); !text.empty()) loss_ += ": " + text;
}

Playback Server::play(const Script& script, const RunOptions& options, Plan& plan) {
  WAITLAB_CHECK(can_play());
  write_script(script);
  Request& request = channel_->request;
  if (!request.plan.assign(plan)) throw OverLimit("the schedule is too long for a real server");
  request.order = Request::Order::kPlay;
  request.options = options;
  channel_->is_run_begun = false;
  channel_->outcome.schedule.clear();
  channel_->outcome.touches.clear();
  channel_->coverage.edge_counts.fill(0);
  channel_->log.clear();
  if (has_snapshot_) ++epoch_;
  lend_baton();

  const Outcome& outcome = channel_->outcome;
  const std::span<const Deviation> schedule = outcome.schedule.items();
  Playback playback = {.ending = Ending::kStopped,
                       .schedule = {schedule.begin(), schedule.end()},
                       .touches = outcome.touches.items(),
                       .began_ns = outcome.began_ns,
                       .ended_ns = outcome.began_ns};
  channel_->log.for_each([&](const Entry& entry, std::string_view text) {
    if (entry.thread < kThreadsMax) playback.entries.push_back({entry, text});
  });
  if (!loss_.empty()) {
    playback.entries.push_back({{.kind = EntryKind::kFinding,
                                 .detail = static_cast<uint8_t>(FindingKind::kCrash),
                                 .thread = kPostmasterThread},
                                loss_});
    return playback;
  }
  playback.ending = outcome.ending;
  playback.step_count = outcome.step_count;
  playback.hook_call_count = outcome.hook_call_count;
  playback.step_digest = outcome.digest;
  playback.ended_ns = outcome.ended_ns;
  plan.choices.catch_up_with(outcome.plan.choices);
  plan.path.assign(outcome.plan.path.items().begin(), outcome.plan.path.items().end());
  is_spoilt_ = !has_snapshot_ && outcome.ending != Ending::kFinished;
  return playback;
}

void Server::take_snapshot() {
  WAITLAB_CHECK(can_play() && postmaster_ != 0 && !has_snapshot_);
  channel_->request.order = Request::Order::kTakeSnapshot;
  lend_baton();
  if (!loss_.empty()) throw InputError("cannot take a snapshot of the server: " + loss_);
  has_snapshot_ = true;
}

}  // namespace waitlab::sim::live
