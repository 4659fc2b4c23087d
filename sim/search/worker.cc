#include "sim/search/worker.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "hooks/trace/input_error.h"
#include "sim/support/check.h"
#include "sim/support/child.h"
#include "sim/support/out_of_memory.h"

namespace waitlab::sim {
namespace {

constexpr absl::Duration kLookEvery = absl::Milliseconds(20);

volatile std::sig_atomic_t interrupted = 0;
Worker::Desk* own_desk = nullptr;  // In a child.

enum class Reply : uint8_t { kDone, kBadInput, kBug };

// If the other side has gone, the next receive shows it.
void send_parcel(int socket, const Parcel& parcel) {
  const std::string framed = Parcel().put(parcel.bytes).bytes;
  for (ssize_t sent = 0, count = 0; sent < std::ssize(framed) && (count >= 0 || errno == EINTR);) {
    count = send(socket, &framed[sent], framed.size() - sent, MSG_NOSIGNAL);
    sent += std::max<ssize_t>(count, 0);
  }
}

bool receive_bytes(int socket, char* bytes, size_t size) {
  for (ssize_t count = 0; size != 0; size -= count, bytes += count) {
    count = TEMP_FAILURE_RETRY(recv(socket, bytes, size, MSG_WAITALL));
    if (count <= 0) return false;
  }
  return true;
}

bool receive_parcel(int socket, Parcel& parcel) {
  size_t size = 0;
  if (!receive_bytes(socket, reinterpret_cast<char*>(&size), sizeof size)) return false;
  parcel.bytes.resize(size);
  return receive_bytes(socket, parcel.bytes.data(), size);
}

// Relaxed: the parent reads it only after this process has ended.
[[noreturn]] void end_for_lack_of_memory() {
  own_desk->ran_out_of_memory.store(true, std::memory_order_relaxed);
  _exit(1);
}

bool is_readable(int socket, int timeout_ms) {
  pollfd watched = {.fd = socket, .events = POLLIN};
  return poll(&watched, 1, timeout_ms) > 0;
}

absl::Duration cpu_time_of(pid_t pid) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &used);
  return absl::DurationFromTimespec(used);
}

bool wants_cpu(pid_t pid) {
  std::string status;
  std::getline(std::ifstream(absl::StrCat("/proc/", pid, "/stat")), status);
  return status.find(") R") != std::string::npos;
}

}  // namespace

void catch_interrupts() {
  // Every time, and not only the first: timeout(1) sends its signal twice.
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

bool is_interrupted() { return interrupted != 0; }

// Relaxed, all of these: each word stands alone, and a late sight of one only delays its reader.
void heartbeat() {
  if (own_desk != nullptr) own_desk->beat_count.fetch_add(1, std::memory_order_relaxed);
}

void note_case(uint64_t number) { own_desk->case_number.store(number, std::memory_order_relaxed); }

bool should_stop() {
  return own_desk != nullptr ? own_desk->stop.load(std::memory_order_relaxed) : is_interrupted();
}

void Worker::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_system_error("cannot make a socket");
  }
  pid_ = fork_child();
  socket_ = ends[pid_ == 0 ? 1 : 0];
  close(ends[pid_ == 0 ? 0 : 1]);
  if (pid_ == 0) serve();
}

void Worker::serve() {
  own_desk = &*desk_;
  on_uncaught_lack_of_memory(end_for_lack_of_memory);
  for (Parcel request; receive_parcel(socket_, request); request = {}) {
    Parcel reply;
    try {
      reply.put(Reply::kDone, job_(request).bytes);
    } catch (const InputError& error) {
      reply.put(Reply::kBadInput, std::string(error.what()));
    } catch (const std::bad_alloc&) {
      end_for_lack_of_memory();
    } catch (const std::exception& error) {
      reply.put(Reply::kBug, std::string(error.what()));
    }
    send_parcel(socket_, reply);
  }
  _exit(0);
}

void Worker::request(const Parcel& request) {
  WAITLAB_CHECK(!is_busy_);
  if (pid_ == 0) start();
  is_busy_ = true;
  seen_beat_count_ = UINT64_MAX;
  looked_at_ = absl::Now();
  send_parcel(socket_, request);
}

void Worker::await_any(std::span<const std::unique_ptr<Worker>> workers) {
  std::vector<pollfd> sockets;
  for (const auto& worker : workers) {
    if (worker->is_busy_) sockets.push_back({.fd = worker->socket_, .events = POLLIN});
  }
  poll(sockets.data(), sockets.size(), static_cast<int>(absl::ToInt64Milliseconds(kLookEvery)));
}

std::optional<Violation> Worker::look_for_hang() {
  const absl::Duration elapsed = absl::Now() - looked_at_;
  if (elapsed < kLookEvery && elapsed >= absl::ZeroDuration()) return std::nullopt;
  looked_at_ += elapsed;
  const uint64_t beat_count = desk_->beat_count;
  if (std::exchange(seen_beat_count_, beat_count) != beat_count) {
    cpu_at_beat_ = cpu_time_of(pid_);
    blocked_ = {};
  }
  // Time for which this process was itself stopped or busy does not count.
  if (!wants_cpu(pid_)) blocked_ += std::min(elapsed, 2 * kLookEvery);
  const bool spins = cpu_time_of(pid_) - cpu_at_beat_ >= patience_.on_cpu;
  if (!spins && blocked_ < patience_.blocked) return std::nullopt;
  return Violation{
      "everyone-finishes",
      std::string(kHangDetail) +
          (spins ? ": it was still going after " + absl::FormatDuration(patience_.on_cpu) +
                       " of CPU time"
                 : ": it was still blocked after " + absl::FormatDuration(patience_.blocked))};
}

std::optional<Worker::Result> Worker::collect() {
  WAITLAB_CHECK(is_busy_);
  if (!is_readable(socket_, 0)) {
    const std::optional<Violation> hang = look_for_hang();
    if (!hang) return std::nullopt;
    kill(pid_, kHangSignal);
    is_readable(socket_, 500);
    bury();
    return hang;
  }
  Parcel reply;
  if (!receive_parcel(socket_, reply)) {
    const int status = bury();
    if (desk_->ran_out_of_memory) throw std::bad_alloc();
    return Violation{
        "no-crash",
        WIFSIGNALED(status)
            ? absl::StrCat("the run crashed: ", strsignal(WTERMSIG(status)))
            : absl::StrCat("the run ended the process with status ", WEXITSTATUS(status))};
  }
  is_busy_ = false;
  Reply kind{};
  Parcel result;
  reply.take(kind, result.bytes);
  if (kind == Reply::kBadInput) throw InputError(result.bytes);
  if (kind == Reply::kBug) throw std::runtime_error(result.bytes);
  return result;
}

int Worker::bury() {
  if (pid_ == 0) return 0;
  is_busy_ = false;
  kill(pid_, SIGKILL);
  const int status = await_child(std::exchange(pid_, 0));
  // A process that cleans up after the child, as a server's janitor does, has its socket until
  // then.
  for (Parcel unread; is_readable(socket_, 10'000) && receive_parcel(socket_, unread);) continue;
  close(socket_);
  return status;
}

Worker::Result isolate(const std::function<Parcel()>& job, Patience patience) {
  const auto worker = std::make_unique<Worker>([&](const Parcel&) { return job(); }, patience);
  for (worker->request({});;) {
    if (should_stop()) worker->ask_to_stop();
    Worker::await_any({&worker, 1});
    if (std::optional<Worker::Result> result = worker->collect()) return std::move(*result);
  }
}

}  // namespace waitlab::sim
