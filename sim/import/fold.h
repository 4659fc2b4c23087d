// Folds a client's repeated messages into loops. Pauses do not keep two laps apart: where laps
// differ in those, the client's series `pauses` says how.
#pragma once

#include "sim/scenario/scenario.h"

namespace waitlab::sim::import {

struct Sending {
  std::vector<int64_t> pauses_ns;  // The reads that come before it.
  std::optional<ClientStep> step;  // Nothing, for the hang-up.
};

void add_folded(std::span<const Sending> sendings, Actor& client);

}  // namespace waitlab::sim::import
