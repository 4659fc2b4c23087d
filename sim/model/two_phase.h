// A backend's part in two-phase commit, after PostgreSQL's access/transam/twophase.c.
#pragma once

#include "sim/model/backend_part.h"

namespace waitlab::sim {

class TwoPhase : BackendPart {
 public:
  using BackendPart::BackendPart;

  void refuse_if_taken(const std::string& label) const;
  // Gives it the backend's locks. Nobody can finish it until let_go().
  void prepare(const std::string& label, std::vector<const Statement*> alterations);
  void let_go(const std::string& label);
  // COMMIT PREPARED and ROLLBACK PREPARED.
  void finish(const std::string& label, bool commits);

 private:
  PreparedTransaction& named(const std::string& label) {
    return cluster_.prepared_transactions.write().at(label);
  }
};

}  // namespace waitlab::sim
