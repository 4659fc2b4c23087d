// The SQL that stands for each kind of statement.
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "sim/live/staging/staging.h"

namespace waitlab::sim::live {

std::string sql_prepared_name(uint32_t statement) { return "sql " + std::to_string(statement); }

uint32_t prepared_by_sql(const Scenario& scenario, const std::string& name) {
  for (const Statement& it : scenario.statements) {
    if (it.kind == StatementKind::kPrepare && scenario.statements[it.of].name == name) return it.of;
  }
  return kNobody;
}

std::string staged_sql(const Scenario& scenario, const stager::Program& program, uint32_t index) {
  using enum StatementKind;
  const stager::StagedStatement& it = program.statements[index];
  const std::string number = std::to_string(index);
  const std::string prepared = '"' + sql_prepared_name(it.of) + '"';
  const std::string label = 's' + absl::BytesToHexString(scenario.statements[index].label);
  const std::string cursor =
      it.of == kNobody
          ? ""
          : '"' + absl::StrReplaceAll(scenario.statements[it.of].name, {{"\"", "\"\""}}) + '"';
  const std::string table = "t" + std::to_string(it.table);
  const bool has_table = it.table != kNobody;
  // The planner removes this, but the table is still locked, and the plan depends on it.
  const std::string uses_table =
      has_table ? "NOT EXISTS (SELECT FROM " + table + " WHERE false)" : "true";
  std::string rows =
      "SELECT n FROM generate_series(1, stage_execute(" + number + ")) n WHERE " + uses_table;
  const std::string no_row = " WHERE (SELECT stage_execute(" + number + ")) < 0 AND " + uses_table;
  switch (it.kind) {
    case kBegin: return "BEGIN";
    case kCommit: return "COMMIT";
    case kRollback: return "ROLLBACK";
    case kSavepoint: return "SAVEPOINT " + label;
    case kRelease: return "RELEASE " + label;
    case kRollbackTo: return "ROLLBACK TO " + label;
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
      return has_table ? "ALTER TABLE " + table + " SET (user_catalog_table = false)"
                       : "DISCARD SEQUENCES";
    case kListen: return "LISTEN channel";
    case kPrepare: return "PREPARE " + prepared + " AS " + staged_sql(scenario, program, it.of);
    case kExecute: return "EXECUTE " + prepared;
    case kDeclare:
      return "DECLARE " + cursor + " NO SCROLL CURSOR FOR " + staged_sql(scenario, program, it.of);
    case kFetch: return "FETCH " + (it.rows == 0 ? "ALL" : std::to_string(it.rows)) + " " + cursor;
    case kClose: return "CLOSE " + cursor;
    case kDeclareHold:
      return "DECLARE " + cursor + " NO SCROLL CURSOR WITH HOLD FOR " +
             staged_sql(scenario, program, it.of);
    case kCopyTo: return "COPY (" + staged_sql(scenario, program, it.of) + ") TO STDOUT";
    case kNotify: return "NOTIFY channel";
    case kStandalone: return "DROP DATABASE IF EXISTS absent";
    case kPrepareTransaction: return "PREPARE TRANSACTION '" + label + "'";
    case kCommitPrepared: return "COMMIT PREPARED '" + label + "'";
    case kRollbackPrepared: return "ROLLBACK PREPARED '" + label + "'";
  }
  return "";
}

}  // namespace waitlab::sim::live
