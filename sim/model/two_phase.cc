#include "sim/model/two_phase.h"

#include "sim/model/backend.h"

namespace waitlab::sim {

using PreparedState = PreparedTransaction::State;

void TwoPhase::refuse_if_taken(const std::string& label) const {
  if (cluster_.prepared_transactions.read().contains(label)) throw SqlError{"42710"};
}

void TwoPhase::prepare(const std::string& label, std::vector<const Statement*> alterations) {
  cluster_.prepared_transactions.write()[label] = {.alterations = std::move(alterations)};
  backend_.waiter.flush_wal();
  named(label).locks = backend_.locks.hand_over();
  named(label).state = PreparedState::kBusy;
}

void TwoPhase::let_go(const std::string& label) { named(label).state = PreparedState::kReady; }

void TwoPhase::finish(const std::string& label, bool commits) {
  if (!cluster_.prepared_transactions.read().contains(label) ||
      named(label).state == PreparedState::kBeingWritten) {
    throw SqlError{"42704"};
  }
  if (std::exchange(named(label).state, PreparedState::kBusy) == PreparedState::kBusy) {
    throw SqlError{"55000"};
  }
  backend_.waiter.flush_wal();
  const PreparedTransaction finished = std::move(named(label));
  cluster_.prepared_transactions.write().erase(label);
  for (const Statement* alter : finished.alterations) {
    if (commits) backend_.locks.outdate_all_plans(alter->table);
  }
  for (const LockTable::Held& held : finished.locks) wake(cluster_.locks.write().release(held));
}

}  // namespace waitlab::sim
