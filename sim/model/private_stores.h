// A process's own state as its signal handler may see it. Between two barriers a compiler may make
// the stores to that state in any order, and the handler runs in the middle of them.
//
// The stores themselves cannot be seen, so this compares the state with copies of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/engine/operation.h"

namespace waitlab::sim {

// Whether no earlier store may be put off until after it.
bool is_compiler_barrier(const Operation& operation);

class PrivateStores {
 public:
  enum class Move : uint8_t {
    kSink,   // Every store since the last barrier is yet to be made.
    kHoist,  // The same, but for those that put back what the call found, as a guard's last does.
  };

  // An empty state turns it off.
  explicit PrivateStores(std::span<std::byte> state);

  void begin_call() {
    if (!state_.empty()) at_call_.assign(state_.begin(), state_.end());
  }
  void pass_barrier() {
    if (!state_.empty()) at_barrier_.assign(state_.begin(), state_.end());
  }

  // Whether a handler might see anything that it could not see at a barrier.
  [[nodiscard]] bool can_move(Move move) const;
  // Around the handler: undoes the stores that are late, and then makes them.
  void hold_back(Move move);
  void let_go();

 private:
  // Fields that are smaller than this move together.
  using Word = uint32_t;
  struct LateStore {
    size_t index;
    Word value;
  };

  [[nodiscard]] bool is_late(size_t index, Move move) const {
    return move == Move::kSink || state_[index] != at_call_[index];
  }
  // take(index), for each word that differs from what it was at the last barrier.
  template <typename Take>
  void each_change(Take take) const;

  std::span<Word> state_;
  std::vector<Word> at_call_;
  std::vector<Word> at_barrier_;
  std::vector<LateStore> late_;
};

}  // namespace waitlab::sim
