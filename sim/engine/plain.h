// A long run makes so many accesses that a subject which is linked in skips the seam for them.
#pragma once

namespace waitlab::sim {

// True while no search is on. A subject in a shared library has a copy of its own, which stays
// false: it always calls the seam, which is slower and gives the same result.
[[gnu::visibility("hidden")]] inline bool accesses_are_plain = false;

}  // namespace waitlab::sim
