// The exact rule's forward pass over one backend. It gives each row a claim, which later rows may
// still decide: a Bind's waits belong to an execution only if its portal is ever run.
#pragma once

#include <unordered_map>
#include <vector>

#include "hooks/attribute/account.h"

namespace waitlab {

using ClaimId = uint32_t;

struct Claim {
  enum class Kind : uint8_t {
    kUnknown,
    kBackground,
    kIdle,
    kIdleInTransaction,
    kExecution,
    kMessage,
    kWorker,  // Its WorkerStart names an execution of another backend.
    // Undecided. These come to nothing if they are still so when the trace ends.
    kParse,
    kBind,
    kFirstExecution,  // A Parse whose statement has run: see `other`.
  };

  Kind kind = Kind::kUnknown;
  bool has_anchor = false;  // The marker that names it is in the trace.
  bool ended = false;
  bool failed = false;
  bool lost_rows = false;
  ClaimId other = 0;   // For a Bind, its statement's Parse.
  uint32_t epoch = 0;  // How many times the trace had been in doubt when this was claimed.
  int64_t seq = 0;
  std::optional<int64_t> query_id;
};

class Claims {
 public:
  struct OfRow {
    ClaimId claim = 0;
    Phase phase = Phase::kNone;
  };

  explicit Claims(const BackendTrace& backend);

  // The claim is final: a Parse has been replaced by its execution.
  [[nodiscard]] OfRow of_row(size_t index) const;
  const Claim& operator[](ClaimId id) const { return claims_[id]; }
  [[nodiscard]] size_t size() const { return claims_.size(); }
  // The index of the row with this seq, or the number of rows.
  [[nodiscard]] size_t find_row(int64_t seq) const;

 private:
  void scan(size_t index);
  void scan_boundary(size_t index);
  ClaimId add(Claim::Kind kind, int64_t seq, bool has_anchor);
  ClaimId linked(size_t index, Claim::Kind kind_if_new);
  ClaimId execution_of(size_t index);
  ClaimId message_of(size_t index);
  void settle(ClaimId claim, Phase before_analysis, Phase after_analysis, Phase committing);
  void note_gap();
  void note_unknown_message();
  void end_transaction();
  void end_session();

  const std::vector<Row>& rows_;
  std::vector<Claim> claims_;
  std::vector<OfRow> of_rows_;
  std::unordered_map<int64_t, ClaimId> lost_anchors_;
  std::vector<size_t> provisional_rows_;
  std::vector<ClaimId> in_transaction_;  // Its Binds and executions.
  std::vector<ClaimId> committing_;      // The same, from its end until the next boundary.
  bool saw_message_start_ = false;       // No row of the current message is lost.
  uint32_t epoch_ = 0;
  size_t first_of_session_ = 0;
};

}  // namespace waitlab
