// One order or fence of the code under test, made weaker without a new build.
#pragma once

#include "sim/engine/operation.h"

namespace waitlab::sim {

struct Weakening {
  // A fence of either kind that is weakened to relaxed does nothing.
  void apply(Operation& operation) const {
    if (operation.kind != kind || operation.order != from || operation.site != site) return;
    operation.order = to;
    if (kind == Operation::Kind::kSignalFence) operation.kind = Operation::Kind::kFence;
  }
  bool operator==(const Weakening&) const = default;

  Site site;
  Operation::Kind kind;
  Order from;
  Order to;
};

}  // namespace waitlab::sim
