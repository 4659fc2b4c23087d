// Sets a rule's answers beside the truth. docs/attribution.md says what counts as wrong.
#pragma once

#include <functional>

#include "hooks/attribute/exact_rule.h"
#include "sim/check/recording.h"

namespace waitlab::sim {

// A charge is unjudged if it names a lost marker whose cause is not certain.
enum class Judgement : uint8_t { kRight, kUnknown, kWrong, kUnjudged };

struct Charge {
  size_t backend;  // In the run's trace.
  size_t row;
  Account account;
  Judgement judgement;
};

struct Scorecard {
  std::vector<Charge> charges;  // In order of backend and row.
  int64_t wrong_ns = 0;
  int64_t unknown_ns = 0;
  bool has_each_wait_once = true;
};

using Rule = std::function<void(const Trace&, ChargeSink&)>;

// A rule that gives only the reference rule's buckets is not marked wrong for being coarse.
// kByAnswer holds each answer to the standard whose words it uses.
enum class Standard : uint8_t { kReference, kExact, kByAnswer };

struct NamedRule {
  std::string name;
  Standard standard;
  Rule rule;
  // In place of `rule`, for one that has to play the scenario itself.
  std::function<Rule(const Scenario&)> rule_for;
};
NamedRule reference_rule();
NamedRule exact_rule();

class Judge {
 public:
  // The first two must outlive it.
  Judge(const Scenario& scenario, const Requests& requests, Recording recording);

  [[nodiscard]] const Scenario& scenario() const { return *scenario_; }
  [[nodiscard]] const Requests& requests() const { return *requests_; }
  [[nodiscard]] const Recording& recording() const { return recording_; }
  [[nodiscard]] const Trace& trace() const { return recording_.trace; }

  // Null for a row that is not judged.
  [[nodiscard]] const Cause* cause(size_t backend, size_t row) const {
    const std::vector<Cause>& causes = recording_.backends[backend].causes;
    return causes.empty() ? nullptr : &causes[row];
  }
  // REQUIRES: the row has a cause.
  [[nodiscard]] Label truth(size_t backend, size_t row) const;
  // The cause of the marker that opened this account; null if it has none, or that is not known.
  [[nodiscard]] const Cause* opener(const Account& account) const;
  // "IO:DataFileRead (pid 1001, seq 7)".
  [[nodiscard]] std::string wait_text(const Charge& charge) const;

  [[nodiscard]] Scorecard score(const NamedRule& rule) const;

 private:
  // The number of backends, or of rows, if there is no such one.
  [[nodiscard]] size_t backend_of(int32_t pid) const;
  [[nodiscard]] size_t row_of(size_t backend, int64_t seq) const;
  [[nodiscard]] bool names_lost_marker(const Account& account) const;
  [[nodiscard]] Judgement judge(const Account& account, Label truth, Standard standard) const;
  [[nodiscard]] bool is_right_by_reference(const Account& account, Label truth) const;
  [[nodiscard]] bool is_right_exactly(const Account& account, Label truth) const;

  const Scenario* scenario_;
  const Requests* requests_;
  Recording recording_;
};

// A trace, or a piece of a long one, with what our two rules make of it.
struct JudgedTrace {
  JudgedTrace(Judge the_judge, bool has_scopes);

  Judge judge;
  Scorecard reference;
  std::optional<Scorecard> exact;
  std::vector<Execution> executions;  // By the exact rule.
};

}  // namespace waitlab::sim
