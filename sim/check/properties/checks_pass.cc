// Each of the scenario's check queries returns no rows, and does not fail.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "sim/check/evidence.h"

namespace waitlab::sim {
namespace {

Verdict judge_check(const Answer& answer) {
  if (!answer.sqlstate.empty()) return Verdict::violated(answer.sql + " fails: " + answer.message);
  if (answer.rows.empty()) return Verdict::held();
  return Verdict::violated(absl::StrCat(answer.sql, " returns (",
                                        absl::StrJoin(answer.rows[0], ", "), ")",
                                        answer.rows.size() > 1 ? " and more" : ""));
}

Verdict check_checks_pass(const Evidence& evidence) {
  Verdict verdict = evidence.scenario.checks.empty() ? Verdict::nothing_to_check("no check query")
                                                     : Verdict::held();
  for (const Answer* answer : evidence.server.answers) {
    if (answer->role == Answer::Role::kCheck) verdict.merge(judge_check(*answer));
  }
  return verdict;
}

}  // namespace

Property checks_pass() { return {"checks-pass", check_checks_pass}; }

}  // namespace waitlab::sim
