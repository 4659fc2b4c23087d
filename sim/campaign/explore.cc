#include "sim/campaign/explore.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <deque>
#include <map>
#include <system_error>

#include "sim/campaign/isolation.h"
#include "sim/campaign/shared_memory.h"

namespace waitlab::sim {
namespace {

constexpr int kPollMs = 100;

// Seeds are counted from the campaign's first, so that no sum overflows.
struct Batch {
  uint64_t first = 0;
  uint64_t count = 0;
};

// The worker writes it during a batch, and the parent reads it after; the socket orders the two.
struct Desk {
  Batch batch;
  ExploreTally tally;  // Of the seeds that are done. A failure is the last of them.
  bool failed = false;
  std::atomic<bool> stop{false};
};

void run_batch(const ExploreOptions& options, Desk& desk) {
  TrialOptions trial_options = options.trial;
  trial_options.run = [](const Scenario& scenario, const RunOptions& run_options) {
    restart_hang_timer(kHangMs);
    return simulate(scenario, run_options);
  };
  // Relaxed: the flag carries no data.
  while (desk.tally.seed_count < desk.batch.count && !desk.failed &&
         !desk.stop.load(std::memory_order_relaxed)) {
    const uint64_t seed = options.first_seed + desk.batch.first + desk.tally.seed_count;
    const Trial trial = run_trial(Choices(seed), trial_options);
    ++desk.tally.seed_count;
    desk.tally.schedule_count += trial.schedule_count;
    desk.tally.exhausted_count += trial.exhausted ? 1 : 0;
    desk.tally.digest += scramble(trial.digest ^ scramble(seed));
    for (size_t probe = 0; probe < kProbeNames.size(); ++probe)
      desk.tally.probes[probe] += trial.probes >> probe & 1;
    desk.failed = trial.failure.has_value();
  }
}

class Worker {
 public:
  explicit Worker(const ExploreOptions& options) : options_(options) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { bury(); }

  [[nodiscard]] bool is_busy() const { return busy_; }
  [[nodiscard]] int socket() const { return busy_ ? socket_ : -1; }
  void ask_to_stop() { desk_->stop.store(true, std::memory_order_relaxed); }

  void assign(Batch batch) {
    if (pid_ == 0) start();
    desk_->batch = batch;
    desk_->tally = {};
    desk_->failed = false;
    busy_ = true;
    // If it has died, collect() will find out.
    send(socket_, "b", 1, MSG_NOSIGNAL);
  }

  // REQUIRES: the socket is readable.
  const Desk& collect() {
    busy_ = false;
    char done = 0;
    if (recv(socket_, &done, 1, 0) == 1) return *desk_;
    // It crashed or hung in the seed after those that it finished.
    bury();
    ++desk_->tally.seed_count;
    ++desk_->tally.schedule_count;
    desk_->failed = true;
    return *desk_;
  }

 private:
  void start() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw std::system_error(errno, std::generic_category(), "socketpair");
    }
    pid_ = fork_child();
    socket_ = ends[pid_ == 0 ? 1 : 0];
    close(ends[pid_ == 0 ? 0 : 1]);
    if (pid_ != 0) return;
    try {
      for (char go = 0; recv(socket_, &go, 1, 0) == 1; send(socket_, "d", 1, MSG_NOSIGNAL)) {
        run_batch(options_, *desk_);
      }
    } catch (const std::exception&) {
      // The parent meets the same exception when it runs that seed again.
    }
    _exit(0);
  }

  void bury() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    close(socket_);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
    pid_ = 0;
  }

  const ExploreOptions& options_;
  SharedWithChildren<Desk> desk_;
  pid_t pid_ = 0;
  int socket_ = -1;
  bool busy_ = false;
};

class Explorer {
 public:
  explicit Explorer(const ExploreOptions& options) : options_(options) {
    for (uint32_t job = 0; job < options.job_count; ++job) workers_.emplace_back(options);
  }

  ExploreTally run() {
    while (failure_count_ < options_.failures_max && hand_out()) {
      std::vector<pollfd> sockets;
      sockets.reserve(workers_.size());
      for (const Worker& worker : workers_)
        sockets.push_back({.fd = worker.socket(), .events = POLLIN});
      poll(sockets.data(), sockets.size(), kPollMs);
      for (size_t job = 0; job < workers_.size(); ++job) {
        if (sockets[job].revents != 0) receive(workers_[job].collect());
      }
      if (stopping_ && ++polls_since_stop_ > 20 + workers_.size()) break;
      if (stopping_ || options_.on_progress(tally_)) continue;
      stopping_ = true;
      for (Worker& worker : workers_) worker.ask_to_stop();
    }
    return tally_;
  }

 private:
  struct Result {
    ExploreTally tally;
    bool failed;
  };

  // Returns whether anyone is at work.
  bool hand_out() {
    bool any_busy = false;
    for (Worker& worker : workers_) {
      if (!worker.is_busy() && !stopping_) {
        if (const Batch batch = next_batch(); batch.count != 0) worker.assign(batch);
      }
      any_busy = any_busy || worker.is_busy();
    }
    return any_busy;
  }

  Batch next_batch() {
    if (!left_over_.empty()) return left_over_.extract(left_over_.begin()).mapped();
    const uint64_t last = options_.last_seed - options_.first_seed;
    // Nobody runs far ahead of a slow seed, which keeps the memory for results flat.
    if (next_ > last || results_.size() > 1024) return {};
    // Small at first and near the end, so that short ranges and slow seeds are shared out too.
    const uint64_t fair_share = (last - next_) / (4 * workers_.size());
    const Batch batch = {next_, 1 + std::min({fair_share, next_ / 4, uint64_t{511}})};
    next_ += batch.count;
    return batch;
  }

  void receive(const Desk& desk) {
    const uint64_t done = desk.tally.seed_count;
    if (done != 0) results_[desk.batch.first] = {desk.tally, desk.failed};
    if (done < desk.batch.count) {
      left_over_[desk.batch.first + done] = {desk.batch.first + done, desk.batch.count - done};
    }
    while (!results_.empty() && results_.begin()->first == tally_.seed_count &&
           failure_count_ < options_.failures_max) {
      const Result result = results_.extract(results_.begin()).mapped();
      tally_.add(result.tally);
      if (!result.failed) continue;
      ++failure_count_;
      options_.on_failure(options_.first_seed + tally_.seed_count - 1);
    }
  }

  const ExploreOptions& options_;
  std::deque<Worker> workers_;
  uint64_t next_ = 0;
  std::map<uint64_t, Batch> left_over_;
  std::map<uint64_t, Result> results_;  // Waiting for earlier ones.
  ExploreTally tally_;
  uint32_t failure_count_ = 0;
  bool stopping_ = false;
  size_t polls_since_stop_ = 0;  // A long exhaustive search is not waited for.
};

}  // namespace

void ExploreTally::add(const ExploreTally& other) {
  seed_count += other.seed_count;
  schedule_count += other.schedule_count;
  exhausted_count += other.exhausted_count;
  digest += other.digest;
  for (size_t probe = 0; probe < probes.size(); ++probe) probes[probe] += other.probes[probe];
}

ExploreTally explore(const ExploreOptions& options) { return Explorer(options).run(); }

}  // namespace waitlab::sim
