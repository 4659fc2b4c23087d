#include "sim/live/staging/staging.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>

#include "sim/live/wire.h"
#include "sim/scenario/client_lines.h"
#include "sim/scenario/grammar.h"
#include "sim/support/match.h"

namespace waitlab::sim::live {
namespace {

constexpr uint32_t kIntegerType = 23;
constexpr uint32_t kNullValue = UINT32_MAX;

int32_t whole_ms(Duration duration) { return static_cast<int32_t>(duration.min_ns / 1'000'000); }

// Gathers a client's messages into writes, each of which ends where the client waits.
class StagedClient {
 public:
  StagedClient(AnnotatedScript& script, uint32_t client) : script_(script), client_(client) {}

  void send(std::string_view message) {
    if (split_ns_) {
      unsent_ += message.substr(0, message.size() / 2);
      message.remove_prefix(message.size() / 2);
      add({CueKind::kPause, "", *std::exchange(split_ns_, std::nullopt)});
    }
    unsent_ += message;
  }
  void split(int64_t duration_ns) { split_ns_ = duration_ns; }
  void add(Cue cue) {
    if (!unsent_.empty()) script_.add(client_, {CueKind::kSend, std::exchange(unsent_, "")});
    script_.add(client_, std::move(cue));
  }

 private:
  AnnotatedScript& script_;
  uint32_t client_;
  std::string unsent_;
  std::optional<int64_t> split_ns_;
};

// Numbers things in order of first use.
uint32_t number_in(std::map<std::string, uint32_t>& numbers, const std::string& name) {
  return numbers.try_emplace(name, numbers.size()).first->second;
}

class Stager {
 public:
  Stager(const Rehearsal& model, const StagingOptions& options)
      : scenario_(model.scenario), model_(model), options_(options) {
    model.run.history.each<RequestBegun>([&](const RequestBegun& it) {
      if (const auto* bind = std::get_if<message::Bind>(it.message)) bound_[bind] = it.statement;
    });
  }

  Staging stage() && {
    for (uint32_t index = 0; index < scenario_.statements.size(); ++index) add_statement(index);
    for (uint32_t client = 0; client < scenario_.actors.size(); ++client) add_client(client);
    for (const stager::LastRow& row : model_.last_stored_rows())
      program_.last_rows.at(program_.last_row_count++) = row;
    program_.wants_true_events = options_.wants_true_events;
    options_.capture_setting.copy(program_.capture_setting.data(),
                                  program_.capture_setting.size() - 1);
    staging_.script.add(kChecker, {CueKind::kAwaitOthers});
    // For the last parallel workers to exit.
    staging_.script.add(kChecker, {CueKind::kPause, "", kRoundTripNs});
    staging_.script.script.attachment = {
        reinterpret_cast<const char*>(&program_),
        reinterpret_cast<const char*>(program_.lengths.data() + program_.length_count)};
    return std::move(staging_);
  }

 private:
  [[nodiscard]] std::string sql_of(uint32_t index) const {
    return program_.statements[index].sql.data();
  }

  void add_statement(uint32_t index) {
    using enum StatementKind;
    const Statement& statement = scenario_.statements[index];
    const StatementKind kind = statement.kind;
    stager::StagedStatement& staged = program_.statements.at(index);
    staged = {.kind = kind,
              .returns_rows = kind == kSelect || kind == kReturning || kind == kFetch ||
                              (kind == kExecute && program_.statements[statement.of].returns_rows),
              .of = statement.of,
              .table = statement.table.empty() ? kNobody : number_in(tables_, statement.table),
              .rows = statement.rows,
              .first_action = program_.action_count,
              .action_count = static_cast<uint32_t>(statement.actions.size()),
              .query_id = scenario_.query_id_of(statement)};
    if (kind != kEmpty) {
      const std::string sql =
          staged_sql(scenario_, program_, index) + " /*" + std::to_string(index) + "*/";
      sql.copy(staged.sql.data(), staged.sql.size() - 1);
    }
    for (const Action& action : statement.actions) add_action(staged_action(action));
  }

  stager::Action staged_action(const Action& action) {
    using enum stager::Verb;
    const auto fields = fields_of(action.deed);
    stager::Action staged = {
        .stage = action.stage,
        .event = fields.event != nullptr ? *fields.event : 0,
        .times = fields.times != nullptr ? *fields.times : 1,
        .argument = action.target(),
        .duration_ns = fields.duration != nullptr ? fields.duration->min_ns : 0};
    if (fields.series != nullptr && !fields.series->empty()) {
      staged.series_number = number_in(series_, *fields.series);
    }
    staged.verb = match(
        action.deed, [](const action::Wait&) { return kWait; },
        [](const action::Cpu&) { return kCpu; }, [](const action::Call&) { return kCall; },
        [](const action::Try&) { return kTry; }, [](const action::Commit&) { return kCommit; },
        [](const action::Rollback&) { return kRollback; },
        [](const action::Parallel&) { return kParallel; },
        [](const action::Terminate&) { return kTerminate; },
        [](const action::HangUp&) { return kHangUp; },
        [](const action::Cancel&) { return kCancel; },
        [&](const action::Fail& it) {
          (it.sqlstate.empty() ? "P0001" : it.sqlstate).copy(staged.sqlstate.data(), 5);
          staged.argument = it.count;
          return kFail;
        },
        [&](const action::LockRow& it) {
          staged.argument = number_in(rows_, it.table + ' ' + std::to_string(it.keys.first));
          return kLockRow;
        },
        [&](const action::Capture& it) {
          staged.argument = static_cast<uint32_t>(it.choice);
          return kCapture;
        },
        [](const auto& /*not in a rehearsal*/) { return kCpu; });
    return staged;
  }

  uint32_t add_action(stager::Action action) {
    const std::string label = action.event != 0 ? scenario_.events.label_of(action.event) : "";
    label.copy(action.event_name.data(), action.event_name.size() - 1, label.find(':') + 1);
    program_.actions.at(program_.action_count) = action;
    return program_.action_count++;
  }

  // Parameters are how the stager learns of a Bind or a Describe, so only those that need to be
  // noticed have them. A failed transaction would refuse a COMMIT that had any.
  [[nodiscard]] uint32_t parameter_count(uint32_t index) const {
    if (index == kNobody) return 0;
    const Statement& statement = scenario_.statements[index];
    const bool needs_notice = std::ranges::any_of(statement.actions, [&](const Action& action) {
      return action.stage == Stage::kBind ||
             (action.stage >= Stage::kCommit && !model_.is_bound_in_failed_block(index));
    });
    return needs_notice ? index + 1 : 0;
  }

  [[nodiscard]] std::string server_name(const std::string& name) const {
    const uint32_t statement = prepared_by_sql(scenario_, name);
    return statement == kNobody ? name : sql_prepared_name(statement);
  }

  [[nodiscard]] WireMessage parse_message(const message::Parse& parse) const {
    WireMessage message('P');
    const uint32_t count = parameter_count(parse.statement);
    message.text(parse.name).text(sql_of(parse.statement)).int16(count);
    for (uint32_t i = 0; i < count; ++i)
      message.int32(i == 0 ? options_.oids.at("bound") : kIntegerType);
    return message;
  }

  [[nodiscard]] WireMessage bind_message(const message::Bind& bind) const {
    const uint32_t statement = bound_.contains(&bind) ? bound_.at(&bind) : kNobody;
    const std::string number = std::to_string(statement);
    const uint32_t count = parameter_count(statement);
    WireMessage message('B');
    message.text(bind.portal).text(server_name(bind.name)).int16(0).int16(count);
    if (count != 0) message.int32(static_cast<uint32_t>(number.size())).bytes(number);
    for (uint32_t i = 1; i < count; ++i) message.int32(kNullValue);
    return message.int16(0);
  }

  [[nodiscard]] WireMessage message_for(const Message& sent) const {
    using namespace message;
    return match(
        sent,
        [&](const Query& it) {
          std::string sql;
          for (const uint32_t index : it.statements)
            sql += (sql.empty() ? "" : "; ") + sql_of(index);
          return WireMessage('Q').text(sql);
        },
        [&](const Parse& it) { return parse_message(it); },
        [&](const Bind& it) { return bind_message(it); },
        [](const DescribePortal& it) { return WireMessage('D').bytes("P").text(it.portal); },
        [&](const DescribeStatement& it) {
          return WireMessage('D').bytes("S").text(server_name(it.name));
        },
        [](const Execute& it) { return WireMessage('E').text(it.portal).int32(it.count); },
        [](const ClosePortal& it) { return WireMessage('C').bytes("P").text(it.portal); },
        [&](const CloseStatement& it) {
          return WireMessage('C').bytes("S").text(server_name(it.name));
        },
        [](const Sync&) { return WireMessage('S'); }, [](const Flush&) { return WireMessage('H'); },
        [](const CopyData&) { return WireMessage('d').bytes("0\n"); },
        [](const CopyDone&) { return WireMessage('c'); },
        [](const CopyFail&) { return WireMessage('f').text("stated"); },
        [&](const FunctionCall& it) {
          const std::string number = std::to_string(it.statement);
          WireMessage call('F');
          call.int32(options_.oids.at("stage_bind")).int16(0).int16(1);
          return call.int32(static_cast<uint32_t>(number.size())).bytes(number).int16(0);
        });
  }

  [[nodiscard]] uint32_t replies_before(uint32_t client, size_t message_count) const {
    uint32_t reply_count = 0;
    for (const Note& note : model_.life_of(client).notes) {
      if (note.kind == Note::Kind::kMessage && message_count-- == 0) break;
      if (note.kind != Note::Kind::kMessage && note.text[0] == '<') ++reply_count;
    }
    return reply_count;
  }

  [[nodiscard]] std::string connection_options(uint32_t client) const {
    constexpr std::array kLevels = {"off", "stats", "trace"};
    std::string options =
        absl::StrCat("-c waitlab_stager.client=", client, " -c search_path=public,client", client,
                     " -c deadlock_timeout=", whole_ms(scenario_.settings.deadlock_timeout));
    absl::StrAppend(&options, " -c max_parallel_workers=", scenario_.worker_slot_count());
    // The model has no notices, and to send one is to find out whether the client is there.
    options += " -c client_min_messages=error";
    if (scenario_.settings.synchronous_commit == 0) options += " -c synchronous_commit=off";
    if (options_.capture_setting.empty()) return options;
    return absl::StrCat(options, " -c ", options_.capture_setting, "=",
                        kLevels.at(scenario_.settings.capture));
  }

  std::string catch_up_sql(uint32_t client, const client::CatchUp& it) {
    const uint32_t action = it.event == 0
                                ? stager::kActionsMax
                                : add_action({stager::Verb::kCatchUp, Stage::kExecute, it.event,
                                              it.times, client, it.duration.min_ns});
    return call_for_backend(absl::StrCat("stage_catch_up(pid, ", action, ")"), client);
  }

  static std::string call_for_backend(const std::string& call, uint32_t client) {
    return absl::StrCat("SELECT ", call, " FROM pg_stat_activity WHERE application_name = '",
                        application_name(client), "'");
  }

  void add_series(uint32_t client) {
    const SeriesSet all(scenario_.actors[client]);
    for (const auto& [name, number] : series_) {
      const std::span<const int64_t> lengths = all.lengths_of(name);
      if (lengths.empty()) continue;
      program_.series.at(program_.series_count++) = {client, number, program_.length_count,
                                                     static_cast<uint32_t>(lengths.size())};
      for (const int64_t length : lengths) program_.lengths.at(program_.length_count++) = length;
    }
  }

  void add_client(uint32_t client) {
    using enum stager::TimeoutKind;
    add_series(client);
    StagedClient cues(staging_.script, client);
    const bool is_for_replication = scenario_.actors[client].backend_type == kWalsenderType;
    cues.add({CueKind::kConnect, start_up_message(application_name(client),
                                                  connection_options(client), is_for_replication)});
    size_t message_count = 0;
    const auto set_timeout = [&](stager::TimeoutKind kind, Duration duration) {
      program_.timeouts.at(program_.timeout_count++) = {
          client, replies_before(client, message_count), kind, whole_ms(duration)};
    };
    const auto interrupt = [&](const std::string& sql) {
      cues.add({CueKind::kAside, query_message(sql)});
    };
    for (const ClientStep& step : scenario_.actors[client].client_steps) {
      match(
          step, [&](const Message& it) { cues.send(message_for(it).encoded()); },
          [&](const client::Pause& it) {
            cues.add({CueKind::kPause, "", it.duration.min_ns});
          },
          [&](const client::Split& it) { cues.split(it.duration.min_ns); },
          [&](const client::StatementTimeout& it) { set_timeout(kStatement, it.duration); },
          [&](const client::LockTimeout& it) { set_timeout(kLock, it.duration); },
          [&](const client::IdleTimeout& it) { set_timeout(kIdle, it.duration); },
          [&](const client::IdleInTransactionTimeout& it) {
            set_timeout(kIdleInTransaction, it.duration);
          },
          [&](const client::Terminate&) {
            interrupt(call_for_backend("pg_terminate_backend(pid)", client));
          },
          [&](const client::Notify&) { interrupt("NOTIFY channel"); },
          [&](const client::CatchUp& it) { interrupt(catch_up_sql(client, it)); },
          [](const auto&) {});
      if (is<Message, client::Notify, client::CatchUp, client::Terminate>(step)) ++message_count;
    }
    cues.add({CueKind::kHangUp});
  }

  const Scenario& scenario_;
  const Rehearsal& model_;
  const StagingOptions& options_;
  Staging staging_ = {std::make_unique<stager::Program>()};
  stager::Program& program_ = *staging_.program;
  std::map<std::string, uint32_t> tables_;
  std::map<std::string, uint32_t> rows_;
  std::map<std::string, uint32_t> series_;
  std::map<const message::Bind*, uint32_t> bound_;  // The statement of each.
};

}  // namespace

Staging stage_scenario(const Rehearsal& model, const StagingOptions& options) {
  return Stager(model, options).stage();
}

}  // namespace waitlab::sim::live
