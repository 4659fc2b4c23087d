#include "sim/scenario/statement_reader.h"

#include "hooks/trace/input_error.h"

namespace waitlab::sim {

StatementReader::StatementReader(Scenario& scenario) : scenario_(scenario) {
  for (const Statement& statement : scenario.statements) declare(statement.name, 0);
}

void StatementReader::declare(const std::string& name, uint32_t nesting) {
  if (!names_.try_emplace(name, static_cast<uint32_t>(names_.size())).second) {
    throw InputError("there is already a statement " + in_quotes(name));
  }
  nesting_.push_back(nesting);
}

void StatementReader::begin(const header::Statement& it) {
  const Statement statement = {
      it.name, StatementKind(it.kind), it.statement, it.table, it.rows, {}, it.label, it.id};
  if (!it.label.empty() && !takes_label(statement.kind)) {
    throw InputError("only the statements of savepoints and prepared transactions take 'as'");
  }
  if (is_of_another(statement.kind) != (statement.of != kNobody)) {
    throw InputError(
        "prepare, execute, declare, declare-hold, fetch, close and copy-to, and no others, need "
        "'of'");
  }
  if (statement.of != kNobody) {
    const StatementKind of = scenario_.statements[statement.of].kind;
    const bool is_cursor = statement.kind >= StatementKind::kDeclare;
    if (of != StatementKind::kSelect && (is_cursor || !modifies_rows(of))) {
      throw InputError(is_cursor ? "a cursor or a copy-to is of a select"
                                 : "that kind cannot be prepared");
    }
  }
  if (in_variant()) return redefine(statement);
  if (names_.size() == kBuiltInStatementCount + kStatementsMax)
    throw InputError("over the limit of 20,000 statements");
  declare(statement.name, statement.of == kNobody ? 0 : nesting_[statement.of] + 1);
  current_ = scenario_.statements.size();
  scenario_.statements.push_back(statement);
}

// Others rely on its kind and on how deep its calls go, so those stay.
void StatementReader::redefine(const Statement& statement) {
  current_ = read_name(statement.name, names_, "statement");
  Statement& old = scenario_.statements[current_];
  if (current_ < kBuiltInStatementCount) throw InputError("that statement is built in");
  if (statement.kind != old.kind || statement.of != old.of) {
    throw InputError("a variant cannot change a statement's kind");
  }
  old = statement;
}

void StatementReader::add(Action action) {
  const uint32_t target = action.target();
  Statement& statement = scenario_.statements[current_];
  if (target == current_) throw InputError("a statement cannot run itself");
  if (const char* why = objection(scenario_, statement, action)) throw InputError(why);
  if (target != kNobody && in_variant()) {
    if (target > current_ || nesting_[target] >= nesting_[current_]) {
      throw InputError("a variant can run only earlier statements, and nest them no deeper");
    }
  } else if (target != kNobody) {
    nesting_.back() = std::max(nesting_.back(), nesting_[target] + 1);
    if (nesting_.back() > kNestingMax) throw InputError("over the limit of 16 nested statements");
  }
  statement.actions.push_back(std::move(action));
}

}  // namespace waitlab::sim
