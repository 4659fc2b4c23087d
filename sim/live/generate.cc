#include "sim/live/generate.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <array>
#include <optional>

namespace waitlab::sim::live {
namespace {

using Texts = std::vector<std::string>;

constexpr const char* kGeneratedSetup =
    "setup\n"
    "  sql CREATE TABLE t AS SELECT i, 0 AS n FROM generate_series(1, 3) i\n";

constexpr std::array kQuickStatements = {
    "SELECT 1",
    "SELECT n FROM t WHERE i = 1",
    "SELECT pg_sleep(0.001)",
    "SELECT pg_sleep(0.003)",
    "SELECT count(*) FROM t WHERE n >= 0 AND i IN (1, 2)",
    "SHOW work_mem",
    "DO 'BEGIN PERFORM pg_sleep(0.001); END'",
    "EXPLAIN ANALYZE SELECT * FROM t a JOIN t b USING (i)",
};

// In the executor, in parse analysis, in the planner, in a subtransaction and in a wait.
constexpr std::array kFailingStatements = {
    "SELECT 1 / (i - 2) FROM t",
    "SELECT nothing",
    "SELECT 1 / 0",
    "DO 'BEGIN PERFORM 1 / (i - 2) FROM t; EXCEPTION WHEN division_by_zero THEN NULL; END'",
    "SET LOCAL statement_timeout = 1; SELECT pg_sleep(1)",
};

// Each lock goes with its transaction, so whoever waits for one gets it or a deadlock error.
constexpr std::array kLockingStatements = {
    "SELECT pg_advisory_xact_lock(1)",    "UPDATE t SET n = n + 1 WHERE i = 1",
    "UPDATE t SET n = n + 1 WHERE i = 2", "SELECT * FROM t FOR UPDATE",
    "INSERT INTO t VALUES (4, 0)",        "DO 'BEGIN LOCK t; PERFORM pg_sleep(0.001); END'",
};

constexpr const char* kParallelQuery =
    "SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0; "
    "SET LOCAL min_parallel_table_scan_size = 0; SELECT * FROM t";

// The first three leave every process alive, and so are cheap.
constexpr std::array kGeneratedFaults = {"raise refuse exhaust", "raise refuse exhaust",
                                         "cancel timeout",       "terminate hang-up",
                                         "reload exhaust",       "reload"};

constexpr uint32_t kFaultMixCount = kGeneratedFaults.size();

constexpr const char* kTraceFunction = "pg_get_wait_event_trace";

// What a client may do next. Those from kReconnect on start or wake other processes, and are slow.
enum Move : uint8_t {
  kQuick,
  kUseExtension,
  kSet,
  kFail,
  kLock,
  kBlock,
  kPipeline,
  kPause,
  kBurst,
  kReconnect,
  kReload,
  kParallel,
  kMoveCount,
};

class ScenarioWriter {
 public:
  ScenarioWriter(const Surface& surface, Choices& choices)
      : surface_(surface),
        choices_(choices),
        client_count_(choices.chance(1, 3) ? kGeneratedClientsMax : 2) {}

  std::string write() {
    if (surface_.has_function(kTraceFunction) && choices_.chance(1, 3)) return ring_race();
    draw_features();
    if (choices_.chance(1, 2)) {
      const uint32_t faults = choices_.below(choices_.chance(1, 3) ? kFaultMixCount : 3);
      absl::StrAppend(&text_, "faults ", kGeneratedFaults[faults], "\n\n");
    }
    text_ += kGeneratedSetup;
    for (uint32_t client = 0; client < client_count_; ++client) {
      absl::StrAppend(&text_, "\nclient client", client, "\n");
      for (uint32_t count = choices_.between(1, 4); count > 0; --count) {
        move(static_cast<Move>(choices_.weighted(weights_)));
      }
      if (weights_[kReconnect] != 0 && choices_.chance(1, 4)) line("hang-up");
    }
    return std::move(text_);
  }

 private:
  // One client reads the ring that another is writing, and nothing else happens.
  std::string ring_race() {
    absl::StrAppend(&text_, kGeneratedSetup, "\nclient client0\n");
    line("sql SELECT * FROM ", kTraceFunction, "(", surface_.procnumbers.at(1), ")");
    text_ += "\nclient client1\n";
    for (uint32_t count = choices_.between(1, 3); count > 0; --count) {
      sleep_often(choices_.chance(1, 4) ? draw_burst_length() : choices_.between(1, 6));
    }
    return std::move(text_);
  }

  void draw_features() {
    const size_t use_count = surface_.functions.size() + surface_.views.size();
    for (uint32_t count = choices_.between(1, 3); use_count != 0 && count > 0; --count) {
      uses_.push_back(choices_.below(static_cast<uint32_t>(use_count)));
    }
    std::vector<const ExtensionSetting*> changeable;
    for (const ExtensionSetting& it : surface_.settings) {
      if (it.scope != ExtensionSetting::Scope::kStart) changeable.push_back(&it);
    }
    if (!changeable.empty()) setting_ = choices_.one_of(changeable);

    weights_[kQuick] = 2;
    weights_[kUseExtension] = uses_.empty() ? 0 : 5;
    for (const Move it : {kSet, kFail, kLock, kBlock, kPipeline, kPause, kBurst}) {
      if (choices_.chance(1, 3)) weights_[it] = 2;
    }
    if (choices_.chance(1, 6)) weights_[choices_.between(kReconnect, kParallel)] = 3;
  }

  void move(Move kind) {
    switch (kind) {
      case kQuick: return line("sql ", choices_.one_of(kQuickStatements));
      case kUseExtension: return line("sql ", extension_statement());
      case kSet:
        // Switching something off and on again is what makes an extension allocate afresh.
        if (choices_.chance(1, 2)) change_setting("SET ");
        return change_setting("SET ");
      case kFail: return line("sql ", choices_.one_of(kFailingStatements));
      case kLock: return line("sql ", choices_.one_of(kLockingStatements));
      case kBlock: return transaction_block();
      case kPipeline: return pipeline();
      // Uneven, so as not to keep step with a background worker's timer.
      case kPause:
        return line("pause ", choices_.between(1, choices_.chance(1, 4) ? 25'000 : 1'000), "us");
      case kBurst: return burst();
      case kReconnect: line("reconnect"); return move(kQuick);
      case kReload: return reload();
      case kParallel: return line("sql ", kParallelQuery);
      case kMoveCount: return;
    }
  }

  void transaction_block() {
    line("sql BEGIN");
    // The setting then changes back inside the commit or the abort, where an error does most harm.
    if (choices_.chance(1, 2)) change_setting("SET LOCAL ");
    for (uint32_t count = choices_.between(1, 2); count > 0; --count) {
      move(choices_.one_of(std::array{kLock, kLock, kUseExtension, kSet, kQuick, kFail, kPause}));
    }
    line("sql ", choices_.chance(1, 3) ? "ROLLBACK" : "COMMIT");
  }

  void pipeline() {
    for (uint32_t count = choices_.between(1, 3); count > 0; --count) {
      line("prepared ", choices_.chance(1, 2) ? extension_statement()
                                              : std::string(choices_.one_of(kQuickStatements)));
    }
    line("sync");
  }

  // Enough waits to wrap a small ring, or enough different statements to fill a small table.
  uint32_t draw_burst_length() { return choices_.one_of(std::array{5U, 5U, 10U, 10U, 40U, 130U}); }

  // The waits differ in length, since a record torn between two equal ones would look whole.
  void sleep_often(uint32_t count) {
    line("sql SELECT pg_sleep(0.001 * (1 + i % 3)) FROM generate_series(1, ", count, ") i");
  }

  void burst() {
    const uint32_t count = draw_burst_length();
    if (choices_.chance(3, 4)) return sleep_often(count);
    line("sql DO 'BEGIN FOR i IN 1..", count,
         " LOOP EXECUTE ''SELECT 1'' || repeat('',1'', i); END LOOP; END'");
  }

  void change_setting(const char* command) {
    if (setting_ == nullptr || setting_->scope != ExtensionSetting::Scope::kSession) {
      return move(kQuick);
    }
    line("sql ", command, setting_->name, " = '", choices_.one_of(setting_->values), "'");
  }

  void reload() {
    if (setting_ != nullptr) {
      line("sql ALTER SYSTEM SET ", setting_->name, " = '", choices_.one_of(setting_->values), "'");
    }
    line("sql SELECT pg_reload_conf()");
  }

  std::string extension_statement() {
    if (uses_.empty()) return kQuickStatements[0];
    const uint32_t use = choices_.one_of(uses_);
    if (use >= surface_.functions.size()) {
      return "SELECT * FROM " + surface_.views[use - surface_.functions.size()];
    }
    const SqlFunction& function = surface_.functions[use];
    Texts arguments;
    for (const SqlArgument& argument : function.arguments) {
      const bool is_optional = arguments.size() >= function.required_count;
      if (is_optional && choices_.chance(1, 3)) break;
      const std::optional<std::string> value = value_for(argument);
      if (!value && is_optional) break;
      if (!value) return kQuickStatements[0];
      arguments.push_back(*value);
    }
    return absl::StrCat("SELECT * FROM ", function.name, "(", absl::StrJoin(arguments, ", "), ")");
  }

  // Nothing, for a type of which we know no value.
  std::optional<std::string> value_for(const SqlArgument& argument) {
    const std::string& type = argument.type;
    if (type == "integer" && absl::StrContains(argument.name, "pid")) {
      if (choices_.chance(1, 4)) return choices_.one_of(Texts{"pg_backend_pid()", "NULL", "0"});
      return absl::StrCat("(SELECT max(pid) FROM pg_stat_get_activity(NULL) ",
                          "WHERE application_name = 'client", choices_.below(client_count_), "')");
    }
    if (type == "integer" && absl::StrContains(argument.name, "procn")) {
      if (choices_.chance(1, 8)) return choices_.one_of(Texts{"-1", "100000"});
      const bool is_any = choices_.chance(1, 4);
      return absl::StrCat(is_any ? choices_.one_of(surface_.procnumbers)
                                 : surface_.procnumbers.at(choices_.below(client_count_)));
    }
    const auto typed = [&](const Texts& values) {
      return absl::StrCat("'", choices_.one_of(values), "'::", type);
    };
    if (type == "integer" || type == "smallint" || type == "bigint" || type == "numeric" ||
        type == "real" || type == "double precision") {
      return typed({"0", "1", "2", "100", "-1"});
    }
    if (type == "boolean") return typed({"true", "false"});
    if (type == "text" || type == "name" || type == "character varying" || type == "bytea") {
      return typed({"t", "a", ""});
    }
    if (type == "oid") return choices_.one_of(Texts{"0::oid", "'t'::regclass::oid"});
    if (type == "regclass") return typed({"t"});
    if (type == "interval") return typed({"1 ms", "0"});
    if (type == "json" || type == "jsonb" || type.ends_with("[]")) return typed({"{}"});
    if (type.starts_with("timestamp")) return "now()::" + type;
    return std::nullopt;
  }

  template <typename... Parts>
  void line(const Parts&... parts) {
    absl::StrAppend(&text_, "  ", parts..., "\n");
  }

  const Surface& surface_;
  Choices& choices_;
  uint32_t client_count_;
  std::array<uint32_t, kMoveCount> weights_{};
  std::vector<uint32_t> uses_;  // Indexes into the functions, and then into the views.
  const ExtensionSetting* setting_ = nullptr;
  std::string text_;
};

}  // namespace

std::string generate_scenario_text(const Surface& surface, Choices& choices) {
  return ScenarioWriter(surface, choices).write();
}

}  // namespace waitlab::sim::live
