// Sets a rule's answers beside the truth. docs/attribution.md says what counts as wrong.
#pragma once

#include <functional>

#include "hooks/attribute/account.h"
#include "sim/server/row_maker.h"
#include "sim/server/simulate.h"

namespace waitlab::sim {

enum class Judgement : uint8_t { kRight, kUnknown, kWrong };

struct Charge {
  size_t backend;  // In the run's trace.
  size_t row;
  Account account;
  Judgement judgement;
};

struct Verdict {
  std::vector<Charge> charges;  // In order of backend and row.
  int64_t wrong_ns = 0;
  int64_t unknown_ns = 0;
};

using Rule = std::function<void(const Trace&, ChargeSink&)>;

// A rule that gives only the reference rule's buckets is not marked wrong for being coarse.
// kByAnswer holds each answer to the standard whose words it uses.
enum class Standard : uint8_t { kReference, kExact, kByAnswer };

struct NamedRule {
  std::string name;
  Standard standard;
  Rule rule;
};
NamedRule reference_rule();
NamedRule exact_rule();

class Judge {
 public:
  // Both must outlive it.
  Judge(const Scenario& scenario, const Run& run);

  // What the rings held in the end.
  [[nodiscard]] const Trace& trace() const { return trace_; }
  // Rows are matched to their causes by time, which a faulty clock or subject defeats.
  [[nodiscard]] bool can_judge() const { return can_judge_; }
  // The call that wrote a row; null for a process, which runs no SQL and is not judged.
  [[nodiscard]] const Call* cause(size_t backend, size_t row) const {
    return causes_[backend].empty() ? nullptr : causes_[backend][row];
  }
  [[nodiscard]] Label truth(size_t backend, size_t row) const;
  // The call that wrote the marker that opened this account; null if it has none.
  [[nodiscard]] const Call* opener(const Account& account) const;

  [[nodiscard]] Verdict judge(const NamedRule& rule) const { return judge(rule, trace_); }
  // `seen` is the run's trace, less some rows.
  [[nodiscard]] Verdict judge(const NamedRule& rule, const Trace& seen) const;

 private:
  void add_backend(const TraceVisit& visit, RowMaker& row_maker);
  [[nodiscard]] size_t backend_of(int32_t pid) const;
  [[nodiscard]] size_t row_of(size_t backend, int64_t seq) const;
  [[nodiscard]] bool is_right_by_reference(const Account& account, Label truth) const;
  [[nodiscard]] bool is_right_exactly(const Account& account, Label truth) const;

  const Scenario& scenario_;
  const History& history_;
  Trace trace_;
  std::vector<std::vector<const Call*>> causes_;
  std::vector<bool> wrote_marker_;  // By owner.
  bool can_judge_ = true;
};

}  // namespace waitlab::sim
