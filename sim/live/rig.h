// Keeps a server at the snapshot that a scenario needs, and starts another when it needs another.
#pragma once

#include <deque>
#include <memory>

#include "sim/live/server.h"
#include "sim/live/wait_follower.h"
#include "sim/live/wire.h"

namespace waitlab::sim::live {

// All that decides the snapshot, besides the extension.
struct Preparation {
  bool operator==(const Preparation&) const = default;

  std::vector<ServerSetting> settings;
  std::vector<std::string> preloads;  // waitlab's own modules, ahead of the extension.
  std::vector<std::string> setup;     // Each is a query, run after the extension's own.
  uint32_t connected_count = 0;       // Clients that are connected when a run begins.
};

// What client N calls itself, as pg_stat_activity shows.
std::string application_name(uint32_t client);

class Rig {
 public:
  // It may be used on both sides of a fork. Each process starts its own server when it first plays.
  Rig(BuiltExtension extension, bool allows_debugger);

  // The playback begins with the snapshot's processes and their waits, and with what was found
  // before it. If the extension kept the server from getting that far, it holds no more. Throws
  // InputError if the server refuses a setting or the setup.
  Playback play(const Preparation& preparation, const Script& script, const RunOptions& options,
                Plan& plan);

  // What the checker gets for this in a run of its own. Throws InputError, also for an SQL error.
  Rows query(const Preparation& preparation, const std::string& sql);

  [[nodiscard]] const BuiltExtension& extension() const { return extension_; }
  // REQUIRES: it has played.
  [[nodiscard]] const Server& server() const { return *server_; }
  // Those that ended before the snapshot.
  [[nodiscard]] std::shared_ptr<const std::vector<ServerWait>> earlier_waits() const {
    return earlier_waits_;
  }
  // The extension's basic blocks that any run has reached, as code offsets. That includes the runs
  // of processes that were forked after this was made.
  [[nodiscard]] std::vector<uint64_t> reached_code() const;

 private:
  void prepare(const Preparation& preparation);
  // Returns false if the extension has stopped the server.
  bool play_before_snapshot(const Script& script);
  void gather_coverage();
  void keep(const LoggedEntry& entry);

  BuiltExtension extension_;
  bool allows_debugger_;
  Cluster cluster_;

  pid_t user_ = 0;  // The process whose server this is.
  std::unique_ptr<Server> server_;
  std::optional<Preparation> prepared_;
  bool is_ready_ = false;
  std::vector<LoggedEntry> prologue_;
  std::deque<std::string> prologue_texts_;
  WaitFollower waits_;
  std::shared_ptr<std::vector<ServerWait>> earlier_waits_;
  std::shared_ptr<CodeCoverage> reached_;  // In shared memory.
  uint32_t gathered_count_ = 0;            // Of the present server's blocks.
};

// The replies that a session got in a run, in order.
std::vector<WireReply> replies_of(const Playback& playback, uint32_t session);

}  // namespace waitlab::sim::live
