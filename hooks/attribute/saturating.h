// Sums over whole traces. Only absurd timestamps or seqs reach the limit, but files can hold those.
#pragma once

#include <limits>

namespace waitlab {

// `amount` is not negative.
template <typename Integer>
void add_saturating(Integer& sum, Integer amount) {
  if (__builtin_add_overflow(sum, amount, &sum)) sum = std::numeric_limits<Integer>::max();
}

}  // namespace waitlab
