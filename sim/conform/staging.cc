#include "sim/conform/staging.h"

#include <algorithm>
#include <map>

#include "sim/conform/wire.h"
#include "sim/scenario/grammar.h"
#include "sim/support/match.h"

namespace waitlab::sim {
namespace {

constexpr uint32_t kIntegerType = 23;
constexpr uint32_t kNullValue = UINT32_MAX;

// Numbers things in order of first use.
uint32_t number_in(std::map<std::string, uint32_t>& numbers, const std::string& name) {
  return numbers.try_emplace(name, numbers.size()).first->second;
}

class Stager {
 public:
  Stager(const Scenario& scenario, const ModelRun& model, const StagingOptions& options)
      : scenario_(scenario), model_(model), options_(options) {}

  Staging stage() && {
    for (uint32_t index = 0; index < scenario_.statements.size(); ++index) add_statement(index);
    for (uint32_t client = 0; client < scenario_.actors.size(); ++client) add_client(client);
    return std::move(staging_);
  }

 private:
  [[nodiscard]] int64_t real_ns(Duration duration) const {
    return std::min(duration.min_ns * options_.stretch, options_.duration_ns_max);
  }
  [[nodiscard]] int32_t real_ms(Duration duration) const {
    const int64_t ms = (duration.min_ns * options_.stretch + 999'999) / 1'000'000;
    return static_cast<int32_t>(std::min<int64_t>(ms, INT32_MAX));
  }
  [[nodiscard]] std::string sql_of(uint32_t index) const {
    return program_.statements[index].sql.data();
  }

  [[nodiscard]] std::string sql_without_comment(uint32_t index) const {
    using enum StatementKind;
    const stager::StagedStatement& it = program_.statements[index];
    const std::string number = std::to_string(index);
    const std::string of = std::to_string(it.of);
    const std::string cursor = it.of == kNobody ? "" : '"' + scenario_.statements[it.of].name + '"';
    const std::string table = "t" + std::to_string(it.table);
    const bool has_table = it.table != kNobody;
    // The planner removes this, but the table is still locked, and the plan depends on it.
    const std::string uses_table =
        has_table ? "NOT EXISTS (SELECT FROM " + table + " WHERE false)" : "true";
    std::string rows =
        "SELECT n FROM generate_series(1, stage_execute(" + number + ")) n WHERE " + uses_table;
    const std::string no_row =
        " WHERE (SELECT stage_execute(" + number + ")) < 0 AND " + uses_table;
    switch (it.kind) {
      case kBegin: return "BEGIN";
      case kCommit: return "COMMIT";
      case kRollback: return "ROLLBACK";
      case kSavepoint: return "SAVEPOINT s";
      case kRelease: return "RELEASE s";
      case kRollbackTo: return "ROLLBACK TO s";
      case kEmpty: return "";
      case kInvalid: return "NOT SQL";
      case kSelect: return rows;
      case kInsert: return "INSERT INTO sink " + rows;
      case kUpdate: return "UPDATE untouched SET value = 0" + no_row;
      case kDelete: return "DELETE FROM untouched" + no_row;
      case kReturning: return "INSERT INTO sink " + rows + " RETURNING value";
      case kExpression: return "DELETE FROM untouched WHERE false AND " + uses_table;
      case kUtility: return "DISCARD SEQUENCES";
      case kDo: return "DO LANGUAGE stage '" + number + "'";
      case kCall: return "CALL stage_call(" + number + ")";
      case kCopy: return "COPY feed FROM STDIN";
      case kVacuum: return "VACUUM own";
      case kLock: return has_table ? "LOCK " + table : "LOCK untouched IN ACCESS SHARE MODE";
      case kAlter:
        return "ALTER TABLE " + (has_table ? table : "own") + " SET (user_catalog_table = false)";
      case kListen: return "LISTEN channel";
      case kPrepare: return "PREPARE p" + of + " AS " + sql_without_comment(it.of);
      case kExecute: return "EXECUTE p" + of;
      case kDeclare:
        return "DECLARE " + cursor + " NO SCROLL CURSOR FOR " + sql_without_comment(it.of);
      case kFetch:
        return "FETCH " + (it.rows == 0 ? "ALL" : std::to_string(it.rows)) + " " + cursor;
      case kClose: return "CLOSE " + cursor;
    }
    return "";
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
      const std::string sql = sql_without_comment(index) + " /*" + std::to_string(index) + "*/";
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
        .duration_ns = fields.duration != nullptr ? real_ns(*fields.duration) : 0};
    staged.verb = match(
        action.deed, [](const action::Wait&) { return kWait; },
        [](const action::Cpu&) { return kCpu; }, [](const action::Call&) { return kCall; },
        [](const action::Try&) { return kTry; }, [](const action::Commit&) { return kCommit; },
        [](const action::Rollback&) { return kRollback; },
        [](const action::Parallel&) { return kParallel; },
        [](const action::Terminate&) { return kTerminate; },
        [&](const action::Fail& it) {
          (it.sqlstate.empty() ? "P0001" : it.sqlstate).copy(staged.sqlstate.data(), 5);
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
        [](const auto& /*a workload's*/) { return kCpu; });
    return staged;
  }

  uint32_t add_action(const stager::Action& action) {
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
             (action.stage >= Stage::kCommit && !is_bound_in_failed_block(model_, index));
    });
    return needs_notice ? index + 1 : 0;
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
    uint32_t statement = kNobody;
    model_.run.history.each<RequestBegun>([&](const RequestBegun& it) {
      if (std::get_if<message::Bind>(it.message) == &bind) statement = it.statement;
    });
    const std::string number = std::to_string(statement);
    const uint32_t count = parameter_count(statement);
    WireMessage message('B');
    message.text(bind.portal).text(bind.name).int16(0).int16(count);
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
        [](const DescribeStatement& it) { return WireMessage('D').bytes("S").text(it.name); },
        [](const Execute& it) { return WireMessage('E').text(it.portal).int32(it.count); },
        [](const ClosePortal& it) { return WireMessage('C').bytes("P").text(it.portal); },
        [](const CloseStatement& it) { return WireMessage('C').bytes("S").text(it.name); },
        [](const Sync&) { return WireMessage('S'); }, [](const Flush&) { return WireMessage('H'); },
        [](const CopyData&) { return WireMessage('d').bytes("0\n"); },
        [](const CopyDone&) { return WireMessage('c'); },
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

  void add_client(uint32_t client) {
    constexpr std::array kLevels = {"off", "stats", "trace"};
    staging_.connection_options.push_back(
        "-c waitlab_stager.client=" + std::to_string(client) + " -c search_path=public,client" +
        std::to_string(client) +
        " -c deadlock_timeout=" + std::to_string(real_ms(scenario_.settings.deadlock_timeout)) +
        " -c pg_waitlab.capture=" + kLevels.at(scenario_.settings.capture));
    std::vector<Cue>& cues = staging_.cues.emplace_back();
    if (options_.head_start_ns != 0 && client != options_.first_client)
      cues.push_back({Cue::Kind::kPause, "", options_.head_start_ns});
    const auto set_timeout = [&](bool is_for_locks, Duration duration) {
      const size_t message_count = std::ranges::count_if(cues, [](const Cue& it) {
        return it.kind != Cue::Kind::kPause && it.kind != Cue::Kind::kSplit;
      });
      program_.timeouts.at(program_.timeout_count++) = {
          client, replies_before(client, message_count), is_for_locks, real_ms(duration)};
    };
    using enum Cue::Kind;
    for (const ClientStep& step : scenario_.actors[client].client_steps) {
      match(
          step,
          [&](const Message& it) {
            cues.push_back({kSend, message_for(it).encoded()});
          },
          [&](const client::Pause& it) {
            cues.push_back({kPause, "", real_ns(it.duration)});
          },
          [&](const client::Split& it) {
            cues.push_back({kSplit, "", real_ns(it.duration)});
          },
          [&](const client::StatementTimeout& it) { set_timeout(false, it.duration); },
          [&](const client::LockTimeout& it) { set_timeout(true, it.duration); },
          [&](const client::Notify&) { cues.push_back({kNotify}); },
          [&](const client::CatchUp& it) {
            cues.push_back({kCatchUp});
            if (it.event == 0) return;
            cues.back().action = add_action({stager::Verb::kCatchUp, Stage::kExecute, it.event,
                                             it.times, client, real_ns(it.duration)});
          },
          [](const auto&) {});
    }
  }

  const Scenario& scenario_;
  const ModelRun& model_;
  const StagingOptions& options_;
  Staging staging_ = {std::make_unique<stager::Program>()};
  stager::Program& program_ = *staging_.program;
  std::map<std::string, uint32_t> tables_;
  std::map<std::string, uint32_t> rows_;
};

}  // namespace

Staging stage_scenario(const Scenario& scenario, const ModelRun& model,
                       const StagingOptions& options) {
  return Stager(scenario, model, options).stage();
}

}  // namespace waitlab::sim
