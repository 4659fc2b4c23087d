#include "sim/conform/staging.h"

#include <algorithm>
#include <map>

#include "sim/conform/wire.h"
#include "sim/server/backend.h"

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
  Stager(const Scenario& scenario, const Run& model, const StagingOptions& options)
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
              .query_id = query_id_of(scenario_, statement)};
    if (kind != kEmpty) {
      const std::string sql = sql_without_comment(index) + " /*" + std::to_string(index) + "*/";
      sql.copy(staged.sql.data(), staged.sql.size() - 1);
    }
    for (const Step& action : statement.actions) add_action(action);
  }

  uint32_t add_action(const Step& step) {
    stager::Action& action = program_.actions.at(program_.action_count);
    action = {step.verb, step.stage, step.event, step.times, step.target, real_ns(step.duration)};
    if (step.verb == Verb::kCapture) action.argument = step.option;
    if (step.verb == Verb::kLockRow) {
      action.argument = number_in(rows_, step.name + ' ' + std::to_string(step.count));
    }
    if (step.verb == Verb::kFail) {
      (step.name.empty() ? "P0001" : step.name).copy(action.sqlstate.data(), 5);
    }
    return program_.action_count++;
  }

  // Parameters are how the stager learns of a Bind or a Describe, so only those that need to be
  // noticed have them. A failed transaction would refuse a COMMIT that had any.
  [[nodiscard]] uint32_t parameter_count(uint32_t index) const {
    if (index == kNobody) return 0;
    const Statement& statement = scenario_.statements[index];
    const bool needs_notice = std::ranges::any_of(statement.actions, [&](const Step& action) {
      return action.stage == Stage::kBind ||
             (action.stage >= Stage::kCommit && !is_bound_in_failed_block(model_, index));
    });
    return needs_notice ? index + 1 : 0;
  }

  [[nodiscard]] WireMessage parse_message(const Step& step) const {
    WireMessage message('P');
    const uint32_t count = parameter_count(step.target);
    message.text(step.name).text(sql_of(step.target)).int16(count);
    for (uint32_t i = 0; i < count; ++i) message.int32(i == 0 ? options_.bind_type : kIntegerType);
    return message;
  }

  [[nodiscard]] WireMessage bind_message(const Step& step) const {
    const std::vector<Request>& requests = model_.history.requests;
    const auto request = std::ranges::find(requests, &step, &Request::message);
    const uint32_t statement = request == requests.end() ? kNobody : request->statement;
    const std::string number = std::to_string(statement);
    const uint32_t count = parameter_count(statement);
    WireMessage message('B');
    message.text(step.portal).text(step.name).int16(0).int16(count);
    if (count != 0) message.int32(static_cast<uint32_t>(number.size())).bytes(number);
    for (uint32_t i = 1; i < count; ++i) message.int32(kNullValue);
    return message.int16(0);
  }

  [[nodiscard]] WireMessage message_for(const Step& step) const {
    std::string sql;
    switch (step.verb) {
      case Verb::kQuery:
        for (const uint32_t index : step.statements)
          sql += (sql.empty() ? "" : "; ") + sql_of(index);
        return WireMessage('Q').text(sql);
      case Verb::kParse: return parse_message(step);
      case Verb::kBind: return bind_message(step);
      case Verb::kDescribePortal: return WireMessage('D').bytes("P").text(step.portal);
      case Verb::kDescribeStatement: return WireMessage('D').bytes("S").text(step.name);
      case Verb::kExecute: return WireMessage('E').text(step.portal).int32(step.count);
      case Verb::kClosePortal: return WireMessage('C').bytes("P").text(step.portal);
      case Verb::kCloseStatement: return WireMessage('C').bytes("S").text(step.name);
      case Verb::kSync: return WireMessage('S');
      case Verb::kCopyData: return WireMessage('d').bytes("0\n");
      case Verb::kCopyDone: return WireMessage('c');
      default: return WireMessage('H');
    }
  }

  [[nodiscard]] uint32_t replies_before(uint32_t client, size_t message_count) const {
    uint32_t reply_count = 0;
    for (const Note& note : std::ranges::find(model_.history.lives, client, &Life::slot)->notes) {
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
    size_t message_count = 0;
    for (const Step& step : scenario_.actors[client].steps) {
      switch (step.verb) {
        case Verb::kObserve: continue;
        case Verb::kPause:
          cues.push_back({Cue::Kind::kPause, "", real_ns(step.duration)});
          continue;
        case Verb::kSplit:
          cues.push_back({Cue::Kind::kSplit, "", real_ns(step.duration)});
          continue;
        case Verb::kStatementTimeout:
        case Verb::kLockTimeout:
          program_.timeouts.at(program_.timeout_count++) = {
              client, replies_before(client, message_count), step.verb == Verb::kLockTimeout,
              real_ms(step.duration)};
          continue;
        case Verb::kNotify: cues.push_back({Cue::Kind::kNotify}); break;
        case Verb::kCatchUp:
          cues.push_back({Cue::Kind::kCatchUp});
          if (step.event == 0) break;
          cues.back().action = add_action(step);
          program_.actions[cues.back().action].argument = client;
          break;
        default: cues.push_back({Cue::Kind::kSend, message_for(step).encoded()});
      }
      ++message_count;
    }
  }

  const Scenario& scenario_;
  const Run& model_;
  const StagingOptions& options_;
  Staging staging_ = {std::make_unique<stager::Program>()};
  stager::Program& program_ = *staging_.program;
  std::map<std::string, uint32_t> tables_;
  std::map<std::string, uint32_t> rows_;
};

}  // namespace

Staging stage_scenario(const Scenario& scenario, const Run& model, const StagingOptions& options) {
  return Stager(scenario, model, options).stage();
}

}  // namespace waitlab::sim
