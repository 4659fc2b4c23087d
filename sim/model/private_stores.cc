#include "sim/model/private_stores.h"

#include <utility>

#include "sim/engine/happens_before.h"

namespace waitlab::sim {

bool is_compiler_barrier(const Operation& operation) {
  using enum Operation::Kind;
  if (operation.is_on_word()) return operation.kind != kLoad && releases(operation.order);
  if (operation.kind == kFence) return operation.order != Order::kRelaxed;
  // The clock may be one instruction.
  return operation.kind != kPlainRead && operation.kind != kPlainWrite &&
         operation.kind != kReadClock;
}

PrivateStores::PrivateStores(std::span<std::byte> state)
    : state_(reinterpret_cast<Word*>(state.data()), state.size() / sizeof(Word)) {
  begin_call();
  pass_barrier();
}

// Few words change between barriers, so most of the state is passed over in large pieces.
template <typename Take>
void PrivateStores::each_change(Take take) const {
  constexpr size_t kPieceSize = 128;
  for (size_t start = 0; start < state_.size(); start += kPieceSize) {
    const size_t count = std::min(kPieceSize, state_.size() - start);
    if (std::memcmp(&state_[start], &at_barrier_[start], count * sizeof(Word)) == 0) continue;
    for (size_t index = start; index < start + count; ++index) {
      if (state_[index] != at_barrier_[index]) take(index);
    }
  }
}

bool PrivateStores::can_move(Move move) const {
  // Not whether anything has changed: that may be only padding, which differs between compilers.
  if (move == Move::kSink) return !state_.empty();
  bool has_late = false;
  bool has_early = false;
  each_change([&](size_t index) { (is_late(index, move) ? has_late : has_early) = true; });
  return has_late && has_early;
}

void PrivateStores::hold_back(Move move) {
  late_.clear();
  each_change([&](size_t index) {
    if (is_late(index, move))
      late_.push_back({index, std::exchange(state_[index], at_barrier_[index])});
  });
}

void PrivateStores::let_go() {
  for (const LateStore& store : late_) state_[store.index] = store.value;
  pass_barrier();
}

}  // namespace waitlab::sim
