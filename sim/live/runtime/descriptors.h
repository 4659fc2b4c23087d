// The descriptors whose behaviour is the runtime's. Each has a real one behind it, which reserves
// its number, but no state in the kernel that a reset would have to restore.
#pragma once

#include <cstdint>
#include <optional>

namespace waitlab::sim::live {

// The server is configured to stay below this. The runtime keeps its own from here up.
inline constexpr int kDescriptorsMax = 400;

struct Descriptor {
  enum class Kind : uint8_t { kReal, kListener, kClient, kPoller, kSignals, kSegment, kRandom };

  Kind kind = Kind::kReal;
  uint64_t which = 0;  // The client, the segment or the set of signals.
};

Descriptor descriptor(int fd);
// Returns `fd`, which may be the -1 of a call that failed.
int adopt_descriptor(int fd, Descriptor meaning);
int make_descriptor(Descriptor meaning);

// The client that the postmaster has just accepted, and is about to fork a backend for.
std::optional<uint32_t> take_accepted_client();

}  // namespace waitlab::sim::live
