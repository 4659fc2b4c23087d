#include "sim/conform/player.h"

#include <sys/stat.h>

#include <chrono>
#include <fstream>
#include <future>
#include <iterator>
#include <sstream>
#include <thread>
#include <utility>

#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_reader.h"

namespace waitlab::sim {
namespace {

// Lowering the level frees a subject's ring, but pg_waitlab keeps it for a reader. Such a ring
// lacks the end of its session or, in a worker, of its transaction.
bool was_left_early(const BackendTrace& backend) {
  bool has_ended = false;
  bool is_worker = false;
  for (const Row& row : backend.rows) {
    const bool ends_transaction =
        row.kind == RecordKind::kTxnCommit || row.kind == RecordKind::kTxnAbort;
    is_worker = is_worker || row.kind == RecordKind::kWorkerStart;
    has_ended = has_ended || row.kind == RecordKind::kSessionEnd || (is_worker && ends_transaction);
  }
  return !has_ended;
}

constexpr int64_t kPollNs = 200'000;
constexpr auto kPatience = std::chrono::seconds(60);

template <typename Condition>
void poll_until(const char* what, Condition condition) {
  const auto give_up = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) {
      throw InputError(std::string("gave up waiting for ") + what);
    }
  }
}

void sleep_ns(int64_t duration_ns) {
  std::this_thread::sleep_for(std::chrono::nanoseconds(duration_ns));
}

std::string reply_token(const WireReply& reply) {
  const std::string token = {'<', reply.type};
  if (reply.type == 'E') return token + ':' + reply.field('C');
  return reply.type == 'Z' ? token + ':' + reply.body : token;
}

class ClientPlayer {
 public:
  ClientPlayer(Connection& client, Connection& watcher)
      : client_(client), watcher_(watcher), pid_(std::to_string(client.backend_pid())) {}

  Performance::Client play(const std::vector<Cue>& cues) {
    for (const Cue& cue : cues) follow(cue);
    settle();
    client_.finish();
    Performance::Client result = {client_.backend_pid()};
    for (const WireReply& reply : client_.replies) {
      const bool is_notice = reply.type == 'N' || reply.type == 'S';
      if (!is_notice) result.replies.push_back(reply_token(reply));
    }
    return result;
  }

  // Sends what is buffered, in one write, and returns when the backend has run out of input.
  void settle() {
    client_.write(std::exchange(unsent_, ""));
    poll_until("a backend to read from its client", [&] {
      client_.receive(kPollNs);
      // In this order: a backend leaves one ClientRead before it takes the input that ends it.
      return !client_.is_open() || (client_.is_drained() && is_asleep() && is_reading());
    });
    client_.receive(0);
  }

 private:
  void follow(const Cue& cue) {
    switch (cue.kind) {
      case Cue::Kind::kSend: return send(cue.bytes);
      case Cue::Kind::kSplit: split_ns_ += cue.duration_ns + 1; return;
      case Cue::Kind::kPause: settle(); return sleep_ns(cue.duration_ns);
      case Cue::Kind::kNotify: return interrupt("NOTIFY channel");
      case Cue::Kind::kCatchUp:
        return interrupt("SELECT stage_catch_up(" + pid_ + ", " + std::to_string(cue.action) + ")");
    }
  }

  void send(std::string_view message) {
    if (split_ns_ != 0) {
      unsent_ += message.substr(0, message.size() / 2);
      message.remove_prefix(message.size() / 2);
      settle();
      sleep_ns(std::exchange(split_ns_, 0));
    }
    unsent_ += message;
  }

  void interrupt(const std::string& sql) {
    settle();
    watcher_.query(sql);
    settle();
  }

  // A backend that has been signalled still shows its old wait until it next gets a processor.
  [[nodiscard]] bool is_asleep() const {
    std::string status;
    std::getline(std::ifstream("/proc/" + pid_ + "/stat"), status);
    return status.find(") S") != std::string::npos;
  }

  bool is_reading() {
    return watcher_.query("SELECT wait_event FROM pg_stat_get_activity(" + pid_ + ")") ==
           "ClientRead";
  }

  Connection& client_;
  Connection& watcher_;
  const std::string pid_;
  std::string unsent_;
  int64_t split_ns_ = 0;
};

}  // namespace

Player::Player(const ThrowawayServer& server) : server_(server) {
  const std::filesystem::path script = module_folder() / "pg_waitlab--0.1.sql";
  std::ifstream file(script);
  if (!file) throw_system_error("cannot read " + script.string());
  watcher(0).query({std::istreambuf_iterator<char>(file), {}});
  watcher(0).query(staging_schema());
  std::istringstream rows(watcher(0).query(
      "COPY (SELECT typname, oid FROM pg_type WHERE typnamespace = 'public'::regnamespace UNION "
      "SELECT proname, oid FROM pg_proc WHERE pronamespace = 'public'::regnamespace) TO STDOUT"));
  for (std::string name; rows >> name;) rows >> oids_[name];
}

Connection& Player::watcher(size_t client) {
  while (watchers_.size() <= client) {
    watchers_.push_back(std::make_unique<Connection>(server_.socket_path(), ""));
  }
  return *watchers_[client];
}

Performance Player::play(const Staging& staging) {
  const std::filesystem::path program_path = server_.data_folder() / stager::kProgramFile;
  std::ofstream(program_path, std::ios::binary)
      .write(reinterpret_cast<const char*>(staging.program.get()), sizeof(stager::Program));
  chmod(program_path.c_str(), 0644);
  watcher(0).query("SELECT pg_stat_clear_orphaned_wait_event_rings()");

  // All are connected before any begins, as in the model.
  std::vector<std::unique_ptr<Connection>> connections;
  std::vector<ClientPlayer> players;
  for (const std::string& options : staging.connection_options) {
    connections.push_back(std::make_unique<Connection>(server_.socket_path(), options));
    players.emplace_back(*connections.back(), watcher(players.size())).settle();
  }
  std::vector<std::future<Performance::Client>> results;
  for (size_t client = 0; client < players.size(); ++client) {
    results.push_back(std::async(std::launch::async, &ClientPlayer::play, &players[client],
                                 std::cref(staging.cues[client])));
  }
  Performance performance;
  for (auto& result : results) performance.clients.push_back(result.get());

  for (const Performance::Client& client : performance.clients) {
    poll_until("a backend to exit", [&] {
      sleep_ns(kPollNs);
      const std::string pid = std::to_string(client.pid);
      return watcher(0).query("SELECT pid FROM pg_stat_get_activity(" + pid + ")").empty();
    });
  }
  performance.trace = parse_trace(
      watcher(0).query(
          "COPY (SELECT trace.* FROM generate_series(0, 127) AS procnumber, "
          "pg_get_wait_event_trace(procnumber) AS trace) TO STDOUT (FORMAT csv, HEADER)"),
      "the server's trace");
  std::erase_if(performance.trace.backends, was_left_early);
  return performance;
}

}  // namespace waitlab::sim
