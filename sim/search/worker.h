// A child process that does jobs for this one, so that a crash or a hang in it is just a result.
#pragma once

#include <absl/time/time.h>
#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <memory>
#include <variant>

#include "sim/check/property.h"
#include "sim/search/shared_memory.h"

namespace waitlab::sim {

// From here on SIGINT and SIGTERM only make is_interrupted() true.
void catch_interrupts();
bool is_interrupted();

// These three are for a job. It shows that it has not hung by a heartbeat, at least once a run.
void heartbeat();
void note_case(uint64_t number);
bool should_stop();

// How long a job may go without a heartbeat. Wall time would blame a busy machine.
struct Patience {
  absl::Duration on_cpu = absl::Seconds(5);
  absl::Duration blocked = absl::Seconds(5);
};
// A job that has hung gets this, and a moment to say where it was.
inline constexpr int kHangSignal = SIGUSR1;
inline constexpr std::string_view kHangDetail = "the run hung";

// Requests and replies: strings, plain values and lists of those, which are taken out in the order
// put in.
class Parcel {
 public:
  template <typename... Values>
  Parcel& put(const Values&... values) {
    return (put_one(values), ..., *this);
  }
  template <typename... Values>
  void take(Values&... values) {
    (take_one(values), ...);
  }
  [[nodiscard]] bool is_empty() const { return taken_size_ == bytes.size(); }

  std::string bytes;

 private:
  void put_one(const std::string& text) { put_one(text.size()), bytes += text; }
  template <typename Value>
  void put_one(const Value& value) requires std::is_trivially_copyable_v<Value> {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <typename Value>
  void put_one(const std::vector<Value>& values) {
    put_one(values.size());
    for (const Value& value : values) put_one(value);
  }
  template <typename Value>
  void take_one(std::vector<Value>& values) {
    size_t size = 0;
    take_one(size);
    values.resize(size);
    for (Value& value : values) take_one(value);
  }
  void take_one(std::string& text) {
    size_t size = 0;
    take_one(size);
    text = bytes.substr(std::exchange(taken_size_, taken_size_ + size), size);
  }
  template <typename Value>
  void take_one(Value& value) {
    taken_size_ += bytes.copy(reinterpret_cast<char*>(&value), sizeof value, taken_size_);
  }

  size_t taken_size_ = 0;
};

class Worker {
 public:
  using Job = std::function<Parcel(Parcel request)>;
  using Result = std::variant<Parcel, Violation>;  // The reply, or how the child died.

  // Only the child writes the first three, and only the parent the last.
  struct Desk {
    std::atomic<uint64_t> beat_count;
    std::atomic<uint64_t> case_number;
    std::atomic<bool> ran_out_of_memory;
    std::atomic<bool> stop;
  };

  Worker(Job job, Patience patience) : job_(std::move(job)), patience_(patience) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { bury(); }

  [[nodiscard]] bool is_busy() const { return is_busy_; }
  [[nodiscard]] uint64_t case_number() const { return desk_->case_number; }
  void ask_to_stop() { desk_->stop = true; }

  // The child starts at the first request, and again after it has died.
  void request(const Parcel& request);
  // Returns when one of them may have a result, or after a moment.
  static void await_any(std::span<const std::unique_ptr<Worker>> workers);
  // Nothing, if it is still at work. Throws the job's InputError or std::bad_alloc.
  std::optional<Result> collect();

 private:
  void start();
  [[noreturn]] void serve();
  [[nodiscard]] std::optional<Violation> look_for_hang();
  int bury();

  const Job job_;
  const Patience patience_;
  SharedWithChildren<Desk> desk_;
  pid_t pid_ = 0;
  int socket_ = -1;
  bool is_busy_ = false;

  // Since the last heartbeat that was noticed.
  uint64_t seen_beat_count_ = 0;
  absl::Duration cpu_at_beat_;
  absl::Duration blocked_;
  absl::Time looked_at_;
};

// One job, in a child of its own. After an interrupt, should_stop() is true in it.
Worker::Result isolate(const std::function<Parcel()>& job, Patience patience = {});

}  // namespace waitlab::sim
