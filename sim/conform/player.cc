#include "sim/conform/player.h"

#include <fstream>
#include <iterator>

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

constexpr const char* kExportQuery =
    "COPY (SELECT trace.* FROM generate_series(0, 127) AS procnumber, "
    "pg_get_wait_event_trace(procnumber) AS trace) TO STDOUT (FORMAT csv, HEADER)";

std::string reply_token(const live::WireReply& reply) {
  const std::string token = {'<', reply.type};
  if (reply.type == 'E') return token + ':' + reply.field('C');
  return reply.type == 'Z' ? token + ':' + reply.body : token;
}

Performance::Client performance_of(const live::Playback& playback, uint32_t client) {
  Performance::Client result;
  for (const live::LoggedEntry& entry : playback.entries) {
    if (entry.kind != live::EntryKind::kStarted || entry.thread != client) continue;
    result.pid = static_cast<int32_t>(entry.value);
  }
  bool is_connected = false;
  for (const live::WireReply& reply : live::replies_of(playback, client)) {
    const bool is_notice = reply.type == 'N' || reply.type == 'S';
    if (is_connected && !is_notice) result.replies.push_back(reply_token(reply));
    is_connected |= reply.type == 'Z';
  }
  return result;
}

}  // namespace

Player::Player(const live::PgConfig& server)
    : rig_({.server = server}, /*allows_debugger=*/false),
      options_{.capture_setting = "pg_waitlab.capture"} {
  const std::filesystem::path script = live::module_folder() / "pg_waitlab--0.1.sql";
  std::ifstream file(script);
  if (!file) throw_system_error("cannot read " + script.string());
  preparation_ = {.preloads = {"pg_waitlab"},
                  .setup = {{std::istreambuf_iterator<char>(file), {}}}};
  live::prepare_for_staging(preparation_);
  options_.find_oids(rig_, preparation_);
}

live::Staging Player::stage(const live::Rehearsal& model) const {
  return live::stage_scenario(model, options_);
}

Performance Player::play(const live::Staging& staging) {
  live::Script script = staging.script.script;
  script[live::kChecker].push_back({live::CueKind::kSend, live::query_message(kExportQuery)});
  Plan plain;
  const live::Playback playback = rig_.play(preparation_, script, {}, plain);
  for (const live::LoggedEntry& entry : playback.entries) {
    if (entry.kind == live::EntryKind::kFinding) return {.failure = std::string(entry.text)};
  }

  Performance performance;
  for (uint32_t client = 0; client < live::kClientsMax && !script[client].empty(); ++client) {
    performance.clients.push_back(performance_of(playback, client));
  }
  std::string csv;
  for (const live::WireReply& reply : live::replies_of(playback, live::kChecker)) {
    if (reply.type == 'E') throw InputError("the server says: " + reply.field('M'));
    if (reply.type == 'd') csv += reply.body;
  }
  performance.trace = parse_trace(csv, "the server's trace");
  std::erase_if(performance.trace.backends, was_left_early);
  return performance;
}

}  // namespace waitlab::sim
