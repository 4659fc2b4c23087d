// What must hold in every run. docs/properties.md explains each, and docs/contributing.md says how
// to add one.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "sim/check/probes.h"

namespace waitlab::sim {

// Each is a file in properties/. A run's failure goes by the first that it violates.
#define WAITLAB_PROPERTIES(X) \
  X(no_crash)                 \
  X(hook_is_quiet)            \
  X(no_error)                 \
  X(no_race)                  \
  X(memory_safe)              \
  X(no_reentry)               \
  X(errno_preserved)          \
  X(wait_published)           \
  X(hooks_chained)            \
  X(ring_identity)            \
  X(record_intact)            \
  X(records_in_order)         \
  X(records_conserved)        \
  X(everyone_finishes)        \
  X(row_ownership)            \
  X(reset_on_target)          \
  X(statistics_true)          \
  X(totals_true)              \
  X(flush_policy)             \
  X(samples_conserved)        \
  X(charged_once)             \
  X(exact_never_wrong)        \
  X(exact_never_abstains)     \
  X(executions_timed)         \
  X(no_leak)                  \
  X(locks_released)           \
  X(memory_requested)         \
  X(stays_usable)             \
  X(trace_rows_in_order)      \
  X(trace_rows_true)          \
  X(timing_rows_true)         \
  X(checks_pass)

struct Verdict {
  // Where the parts of a run differ, the later of these prevails. To a user the first is unchecked.
  enum class Outcome : uint8_t { kNothingToCheck, kHeld, kUnchecked, kViolated };

  static Verdict nothing_to_check(std::string why) {
    return {Outcome::kNothingToCheck, std::move(why)};
  }
  static Verdict held() { return {Outcome::kHeld}; }
  static Verdict unchecked(std::string why) { return {Outcome::kUnchecked, std::move(why)}; }
  static Verdict violated(std::string how) { return {Outcome::kViolated, std::move(how)}; }

  [[nodiscard]] bool is_held() const { return outcome == Outcome::kHeld; }
  [[nodiscard]] bool is_violated() const { return outcome == Outcome::kViolated; }
  void merge(Verdict other) {
    if (other.outcome > outcome || (other.outcome == outcome && detail.empty()))
      *this = std::move(other);
  }

  Outcome outcome = Outcome::kNothingToCheck;
  std::string detail;
};

struct Evidence;

struct Property {
  std::string name;
  // Called for each chapter of a run. Each run has its own copy, which may therefore keep state.
  // The host's Misconduct under this name is a violation too, so this may be null.
  std::function<Verdict(const Evidence&)> check;
  bool applies_if_cut_short = false;
};

#define WAITLAB_DECLARE_PROPERTY(name) Property name();
WAITLAB_PROPERTIES(WAITLAB_DECLARE_PROPERTY)
#undef WAITLAB_DECLARE_PROPERTY

std::span<const Property> properties();
// REQUIRES: no run is being checked, and no counts of verdicts are being kept.
void add_property(Property property);

struct Violation {
  std::string property;
  std::string detail;
};

struct Findings {
  [[nodiscard]] std::vector<Violation> violations() const;
  // The first of them. The others often follow from it.
  [[nodiscard]] std::optional<Violation> failure() const {
    const std::vector<Violation> all = violations();
    return all.empty() ? std::nullopt : std::optional(all[0]);
  }

  std::vector<Verdict> verdicts;  // One for each of properties().
  ProbeSet probes = 0;
};

}  // namespace waitlab::sim
