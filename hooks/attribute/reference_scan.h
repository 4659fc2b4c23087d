// The reference rule, a row at a time.
#pragma once

#include <optional>

#include "hooks/attribute/ambiguous_patterns.h"
#include "hooks/attribute/by_backend.h"
#include "hooks/attribute/markers.h"
#include "hooks/attribute/rule_scan.h"

namespace waitlab {

// Fences cut a backend's rows into stretches. Until a statement occupies a stretch, its server
// waits are held back, because they may turn out to precede that statement's first marker.
class ReferenceAccounts {
 public:
  ReferenceAccounts(int32_t pid, RuleSink& sink);

  void take_wait(const Row& wait, bool is_client_wait, Ambiguity pattern);
  void take_marker(const Row& marker);
  void finish();

 private:
  enum class Progress : uint8_t { kParsed, kExecuting, kOver };

  struct OpenAccount {
    Account account;
    Tallies waits;
  };

  void open_statement(const Row& marker);
  void follow_execution(const Row& marker, StatementTracker::Role role);
  void take_fence(const Row& fence);
  void close_statement();
  void close(OpenAccount& open, bool failed);
  OpenAccount& current() { return statement_is_current_ ? statement_ : between_; }

  const int32_t pid_;
  RuleSink& sink_;
  StatementTracker statements_;

  OpenAccount statement_;  // The last one that was opened.
  OpenAccount between_;    // <unattributed> at first, and then an <idle> for each fence.
  OpenAccount no_statement_;
  bool statement_is_current_ = false;  // Which of the first two takes waits by default.
  Tallies held_;

  std::optional<Execution> execution_;  // Of statement_, unless that was only parsed.
  Progress progress_ = Progress::kOver;

  std::optional<RecordKind> left_fence_;
  bool has_markers_ = false;
  bool occupied_ = false;
  bool commit_owed_ = false;  // A statement was followed by IdleInTransaction; Sync may be late.
  bool after_late_commit_ = false;
};

class ReferenceScan final : public RuleScan {
 public:
  // If there are `patterns`, they were found in the same rows, taken in the same order.
  ReferenceScan(const NameTable& names, RuleSink& sink, const AmbiguousPatterns* patterns = nullptr)
      : names_(names), sink_(sink), patterns_(patterns) {}

  void take(int32_t pid, const Row& row) override;
  void end_backend(int32_t pid) override { backends_.end(pid); }
  void finish() override { backends_.end_all(); }

 private:
  const NameTable& names_;
  RuleSink& sink_;
  const AmbiguousPatterns* const patterns_;
  ByBackend<ReferenceAccounts> backends_;
  size_t wait_count_ = 0;
};

}  // namespace waitlab
