// Where the processes of a scenario have met so far: pairs of accesses to the same bytes by two of
// them, of which one stores. The next run can make such a pair happen together, in either order.
#pragma once

#include <absl/container/btree_map.h>

#include "sim/live/runtime/channel.h"

namespace waitlab::sim::live {

class Conflicts {
 public:
  // Takes a run's accesses in the order made. Returns a hash for each kind of conflict among them:
  // its two places in the code, which came first, and whether the later could have been stale.
  std::vector<uint32_t> learn(std::span<const MadeTouch> touches);

  // Each pair of places in the code is as likely as any other, however often it is executed.
  [[nodiscard]] std::optional<Ambush> draw_ambush(Choices& choices) const;

 private:
  absl::btree_map<std::pair<CodeOffset, CodeOffset>, std::pair<Touch, Touch>> by_code_;
};

}  // namespace waitlab::sim::live
