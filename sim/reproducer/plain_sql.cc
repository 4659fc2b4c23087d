#include "sim/reproducer/plain_sql.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <set>

#include "hooks/trace/input_error.h"
#include "sim/reproducer/stand_ins.h"
#include "sim/scenario/print.h"

namespace waitlab::sim {
namespace {

constexpr const char* kNapDomain =
    R"(-- To read a value of this type is to sleep that long, or to fail if it is negative.
-- An array literal is read in parse analysis, and a parameter in Bind.
CREATE DOMAIN nap AS float8 CHECK (pg_sleep(VALUE) IS NOT NULL AND VALUE >= 0);
)";
constexpr const char* kPlannerSleep = R"(
-- The planner evaluates this.
CREATE FUNCTION sleep_in_planner(float8) RETURNS void
  IMMUTABLE STRICT LANGUAGE internal AS 'pg_sleep';
)";
constexpr const char* kWorkerSleep = R"(
-- This costs enough for a parallel plan.
CREATE FUNCTION sleep_in_worker(float8) RETURNS void
  STRICT PARALLEL SAFE COST 100000 LANGUAGE internal AS 'pg_sleep';
)";
constexpr const char* kNoticeDomain = R"(
-- To read a value of this type is to be told that a name of so many bytes is too long.
CREATE DOMAIN notice AS int CHECK (to_regtype(repeat('x', VALUE)) IS NULL);
)";
constexpr const char* kPlannerNotice = R"(
-- The planner evaluates this, and a long name gives a notice as long.
CREATE FUNCTION notice_in_planner(text) RETURNS regtype
  IMMUTABLE STRICT LANGUAGE internal AS 'to_regtype';
)";
// More than the buffers of a socket hold.
constexpr const char* kNoticeBytes = "8000000";
constexpr const char* kBallast = R"(
-- An abort record has four bytes for each subtransaction that wrote.
CREATE FUNCTION ballast() RETURNS void LANGUAGE plpgsql AS $f$
DECLARE done text;
BEGIN
  FOR i IN 1..16000 LOOP
    BEGIN done := pg_logical_emit_message(true, 'ballast', ''); EXCEPTION WHEN OTHERS THEN RAISE; END;
  END LOOP;
END $f$;
)";
// The client sets work_mem to its smallest.
constexpr const char* kSpillTerm =
    "(WITH spilt AS MATERIALIZED (SELECT generate_series(1, 5000)) SELECT count(*) FROM spilt)";
// A page each. The queue is truncated in segments of 32.
constexpr const char* kNotificationsTerm =
    "(SELECT count(pg_notify('nobody', rpad(i::text, 7900))) FROM generate_series(1, 70) i)";

// A user's name gets into SQL only if it is plain; any other is replaced by a digest.
std::string identifier(const char* prefix, const std::string& name) {
  constexpr size_t kPlainBytesMax = 40;
  if (name.size() <= kPlainBytesMax &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos) {
    return prefix + name;
  }
  Digest digest;
  for (const char letter : name) digest.add(static_cast<unsigned char>(letter));
  return absl::StrFormat("%s%016x", prefix, digest.value());
}

class SqlWriter {
 public:
  SqlWriter(const Scenario& scenario, PlainSqlOptions options)
      : scenario_(scenario), options_(options) {}

  PlainSql write() && {
    define(kNapDomain);
    for (const Statement& statement : scenario_.statements) {
      if (result_.statements.size() == options_.ballast) {
        define(kBallast);
        result_.statements.push_back({"SELECT ballast()"});
        continue;
      }
      PlainStatement plain = {sql_of(statement)};
      for (const Action& action : statement.actions) {
        if (action.stage == Stage::kBind) add_parameters(statement, action, plain.parameters);
        plain.needs_warm_up |= action.stage == Stage::kDeferred;
      }
      if (plain.needs_warm_up) define_trigger(statement);
      result_.statements.push_back(std::move(plain));
    }
    return std::move(result_);
  }

 private:
  [[noreturn]] void refuse(const Statement& statement, const Action& action) const {
    throw InputError(absl::StrCat(
        "plain SQL cannot do '", std::string(kStageNames[static_cast<size_t>(action.stage)]), " ",
        print_step(scenario_, action.deed), "' of the statement ", in_quotes(statement.name)));
  }

  void define(const std::string& sql) {
    if (defined_.insert(sql).second) result_.schema += sql;
  }

  // Each statement has its own, which gives it a query id of its own.
  std::string table_of(const Statement& statement) {
    std::string table = identifier("s_", statement.name);
    const uint32_t row_count = modifies_rows(statement.kind) ? 1 : statement.rows;
    define(absl::StrCat("\nCREATE TABLE ", table, " AS SELECT generate_series(1, ", row_count,
                        ") AS n;\n"));
    return table;
  }

  std::string shared_table(const std::string& name) {
    std::string table = identifier("t_", name);
    define(absl::StrCat("\nCREATE TABLE ", table, " ();\n"));
    return table;
  }

  // Its lines may be only at these stages, or at `bind`. Once it has run, it can only wait.
  void allow(const Statement& statement, std::initializer_list<Stage> stages) const {
    for (const Action& action : statement.actions) {
      if (action.stage != Stage::kBind && std::ranges::count(stages, action.stage) == 0)
        refuse(statement, action);
      const bool is_late = action.stage == Stage::kCleanup || action.stage >= Stage::kAfterCommit;
      if (is_late && !stand_in_for(action)) refuse(statement, action);
    }
  }

  // Expressions that leave the server something to wait for, once the statement has run.
  static std::vector<std::string> terms_for_later(const Statement& statement) {
    std::vector<std::string> terms;
    for (const Action& action : statement.actions) {
      if (action.stage == Stage::kCleanup) terms.emplace_back(kSpillTerm);
      if (action.stage == Stage::kAfterCommit) terms.emplace_back(kNotificationsTerm);
    }
    return terms;
  }

  std::string sql_of(const Statement& statement) {
    using enum StatementKind;
    constexpr std::array kControls = {"BEGIN",    "COMMIT",       "ROLLBACK", "SAVEPOINT ",
                                      "RELEASE ", "ROLLBACK TO ", "",         "NOT SQL"};
    const StatementKind kind = statement.kind;
    if (kind == kSelect || modifies_rows(kind)) return planned_sql(statement);
    if (kind == kDo || kind == kCall || kind == kUtility) {
      allow(statement, {Stage::kExecute, Stage::kAfterCommit});
      return absl::StrCat("DO $do$ /* ", identifier("s_", statement.name), " */ ",
                          block_of(statement, Stage::kExecute), " END $do$");
    }
    if (kind == kCopy) {
      allow(statement, {Stage::kAbort});
      return "COPY " + table_of(statement) + " FROM STDIN";
    }
    allow(statement, {});
    if (kind <= kInvalid) {
      return kControls[static_cast<size_t>(kind)] +
             (takes_label(kind) ? identifier("s", statement.label) : "");
    }
    if (kind == kLock && !statement.table.empty()) return "LOCK " + shared_table(statement.table);
    throw InputError(absl::StrCat("a reproducer cannot have ", in_quotes(statement.name),
                                  ", a statement of the kind ",
                                  in_quotes(kStatementKindNames[static_cast<size_t>(kind)])));
  }

  std::string planned_sql(const Statement& statement) {
    using enum StatementKind;
    const bool writes = modifies_rows(statement.kind);
    allow(statement,
          {Stage::kParse, Stage::kPlan, Stage::kExecute, Stage::kCleanup, Stage::kAfterCommit,
           Stage::kAbort, writes ? Stage::kDeferred : Stage::kBind});
    std::vector<std::string> terms = terms_for_later(statement);
    for (const Action& action : statement.actions) {
      if (is<action::Parallel>(action.deed)) return parallel_sql(statement, action);
      if (action.stage != Stage::kBind && action.stage <= Stage::kExecute)
        add_terms(statement, action, terms);
    }
    std::vector<std::string> conditions;
    if (!terms.empty())
      conditions = {"(SELECT concat(" + absl::StrJoin(terms, ", ") + ")) IS NOT NULL"};
    if (!statement.table.empty())
      conditions.push_back("NOT EXISTS (TABLE " + shared_table(statement.table) + ")");
    const std::string where =
        conditions.empty() ? "" : " WHERE " + absl::StrJoin(conditions, " AND ");
    const std::string table = table_of(statement);
    if (!writes) return "SELECT n FROM " + table + where;
    // Two clients would wait for each other's row.
    if (statement.kind == kUpdate && scenario_.actors.size() == 1)
      return "UPDATE " + table + " SET n = n" + where;
    return "INSERT INTO " + table + " SELECT 1" + where +
           (statement.kind == kReturning ? " RETURNING n" : "");
  }

  std::string parallel_sql(const Statement& leader, const Action& launch) {
    const Statement& part = scenario_.statements[launch.target()];
    const auto* wait = part.actions.size() == 1 && part.actions[0].stage == Stage::kExecute
                           ? as<action::Wait>(part.actions[0].deed)
                           : nullptr;
    if (leader.actions.size() != 1 || leader.rows == 0 || wait == nullptr || wait->times != 1 ||
        stand_in_for(part.actions[0]) != StandIn::kSleep ||
        as<action::Parallel>(launch.deed)->times != 1) {
      refuse(leader, launch);
    }
    const std::string table = table_of(leader);
    define("ALTER TABLE " + table + " SET (parallel_workers = 2);\n");
    define(kWorkerSleep);
    return absl::StrCat("SELECT n FROM ", table, " WHERE sleep_in_worker(",
                        seconds_text(wait->duration), ") IS NOT NULL");
  }

  [[nodiscard]] uint32_t times_of(const action::Wait& wait) const {
    return options_.fills_ring && wait.times > 1 ? std::max(wait.times, kServerRingRecordsMin)
                                                 : wait.times;
  }

  void add_parameters(const Statement& statement, const Action& action,
                      std::vector<PlainParameter>& parameters) {
    if (stand_in_for(action) == StandIn::kLongNotice) {
      define(kNoticeDomain);
      return parameters.push_back({"notice", kNoticeBytes});
    }
    std::vector<std::string> naps;
    add_naps(statement, action, naps);
    for (const std::string& nap : naps) parameters.push_back({"nap", nap});
  }

  void add_naps(const Statement& statement, const Action& action,
                std::vector<std::string>& naps) const {
    constexpr uint32_t kNapsMax = 1000;
    const auto* wait = as<action::Wait>(action.deed);
    const auto* failure = as<action::Fail>(action.deed);
    if (stand_in_for(action) == StandIn::kSleep && naps.size() + times_of(*wait) <= kNapsMax) {
      naps.insert(naps.end(), times_of(*wait), seconds_text(wait->duration));
    } else if (failure != nullptr && failure->count == 0) {
      naps.emplace_back("-1");
    } else if (!is<action::Cpu>(action.deed)) {
      refuse(statement, action);
    }
  }

  std::string notice_term(Stage stage) {
    if (stage == Stage::kParse) {
      define(kNoticeDomain);
      return absl::StrCat("'{", kNoticeBytes, "}'::notice[]");
    }
    if (stage == Stage::kPlan) define(kPlannerNotice);
    return absl::StrCat(stage == Stage::kPlan ? "notice_in_planner" : "to_regtype", "(repeat('x', ",
                        kNoticeBytes, "))");
  }

  // Expressions that do it as they are read, planned or evaluated.
  void add_terms(const Statement& statement, const Action& action,
                 std::vector<std::string>& terms) {
    if (is<action::Call, action::Try>(action.deed)) {
      const uint32_t* times = fields_of(action.deed).times;
      terms.insert(terms.end(), times != nullptr ? *times : 1, runner_of(action) + "()");
      return;
    }
    const std::optional<StandIn> stand_in = stand_in_for(action);
    if (stand_in == StandIn::kLongNotice) return terms.push_back(notice_term(action.stage));
    const auto* wait = as<action::Wait>(action.deed);
    if (action.stage == Stage::kExecute && stand_in == StandIn::kSleep && wait->times > 1) {
      terms.push_back(absl::StrCat("(SELECT count(pg_sleep(", seconds_text(wait->duration),
                                   ")) FROM generate_series(1, ", times_of(*wait), "))"));
      return;
    }
    std::vector<std::string> naps;
    add_naps(statement, action, naps);
    if (action.stage == Stage::kParse)
      return terms.push_back("'{" + absl::StrJoin(naps, ",") + "}'::nap[]");
    const bool is_planners = action.stage == Stage::kPlan;
    if (is_planners && wait != nullptr) define(kPlannerSleep);
    for (const std::string& nap : naps) {
      terms.push_back(
          wait == nullptr
              ? (is_planners ? "1 / 0" : "(random() - 2)::nap")
              : absl::StrCat(is_planners ? "sleep_in_planner(" : "pg_sleep(", nap, ")"));
    }
  }

  std::string runner_of(const Action& call) {
    const bool catches = is<action::Try>(call.deed);
    const bool is_planners = call.stage == Stage::kPlan;
    std::string name =
        identifier(catches ? "try_" : "run_", scenario_.statements[call.target()].name);
    if (is_planners) name.insert(0, "planner_");
    define(absl::StrCat("\nCREATE FUNCTION ", name, "() RETURNS text ",
                        is_planners ? "IMMUTABLE " : "",
                        "LANGUAGE plpgsql AS $f$\nBEGIN\n  EXECUTE $q$",
                        result_.statements[call.target()].sql, "$q$;\n  RETURN '';\n",
                        catches ? "EXCEPTION WHEN OTHERS THEN\n  RETURN '';\n" : "", "END $f$;\n"));
    return name;
  }

  // PL/pgSQL, short of its END. An assignment needs no executor, as a PERFORM would.
  std::string block_of(const Statement& statement, Stage stage) {
    std::string block = "DECLARE done text; BEGIN";
    if (stage == Stage::kExecute) {
      for (const std::string& term : terms_for_later(statement))
        absl::StrAppend(&block, " done := ", term, ";");
    }
    for (const Action& action : statement.actions) {
      if (action.stage != stage) continue;
      const auto* wait = as<action::Wait>(action.deed);
      std::vector<std::string> terms;
      if (is<action::Commit, action::Rollback>(action.deed)) {
        block += is<action::Commit>(action.deed) ? " COMMIT;" : " ROLLBACK;";
      } else if (stand_in_for(action) == StandIn::kSleep && wait->times > 1) {
        absl::StrAppend(&block, " FOR i IN 1..", times_of(*wait), " LOOP done := pg_sleep(",
                        seconds_text(wait->duration), "); END LOOP;");
      } else {
        add_terms(statement, action, terms);
      }
      for (const std::string& term : terms) absl::StrAppend(&block, " done := ", term, ";");
    }
    return block;
  }

  void define_trigger(const Statement& statement) {
    const std::string name = identifier("deferred_", statement.name);
    const std::string block = block_of(statement, Stage::kDeferred);
    define(absl::StrCat("\nCREATE FUNCTION ", name, "() RETURNS trigger LANGUAGE plpgsql AS $f$\n",
                        block, " RETURN NULL; END $f$;\nCREATE CONSTRAINT TRIGGER ", name,
                        " AFTER INSERT OR UPDATE ON ", identifier("s_", statement.name),
                        "\n  INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION ", name, "();\n"));
  }

  const Scenario& scenario_;
  const PlainSqlOptions options_;
  PlainSql result_;
  std::set<std::string> defined_;
};

}  // namespace

PlainSql plain_sql_of(const Scenario& scenario, PlainSqlOptions options) {
  return SqlWriter(scenario, options).write();
}

// pg_sleep() counts whole milliseconds.
std::string seconds_text(Duration duration) {
  const int64_t ms = std::max<int64_t>((duration.min_ns + 999'999) / 1'000'000, 1);
  return absl::StrFormat("%d.%03d", ms / 1000, ms % 1000);
}

}  // namespace waitlab::sim
