// Looks for shared memory that the subject has lost, as a conservative garbage collector would.
#pragma once

#include "sim/engine/arena.h"

namespace waitlab::sim {

// A block that a run allocated and did not free, to which no chain of pointers leads from what
// create() allocated or from these processes' states. Null if there is none.
const Arena::Block* find_leak(const Arena& arena, std::span<const std::vector<std::byte>> states);

}  // namespace waitlab::sim
