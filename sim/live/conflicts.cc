#include "sim/live/conflicts.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace waitlab::sim::live {
namespace {

constexpr uint32_t kLineBytes = 64;
// Of a larger access only the beginning counts, so that clearing a table costs no more than this.
constexpr uint32_t kLinesPerTouchMax = 64;
// Usually all that the leader has left to do.
constexpr uint32_t kLongLeadSteps = 20'000;

bool conflict(const Touch& a, const Touch& b) {
  return a.thread != b.thread && (a.is_store || b.is_store) && a.offset < b.offset + b.size &&
         b.offset < a.offset + a.size;
}

}  // namespace

std::vector<uint32_t> Conflicts::learn(std::span<const MadeTouch> touches) {
  std::vector<uint32_t> kinds;
  absl::flat_hash_map<uint32_t, absl::InlinedVector<Touch, 8>> earlier_by_line;
  for (const MadeTouch& made : touches) {
    const Touch& touch = made.touch;
    const uint32_t first = touch.offset / kLineBytes;
    const uint32_t last =
        std::min((touch.offset + touch.size - 1) / kLineBytes, first + kLinesPerTouchMax);
    for (uint32_t line = first; line <= last; ++line) {
      auto& earlier = earlier_by_line[line];
      for (const Touch& other : earlier) {
        if (!conflict(other, touch)) continue;
        by_code_.try_emplace(std::minmax(other.code, touch.code), other, touch);
        Digest kind;
        kind.add(other.code, touch.code, made.could_be_stale);
        kinds.push_back(static_cast<uint32_t>(kind.value()));
      }
      if (std::ranges::find(earlier, touch) == earlier.end()) earlier.push_back(touch);
    }
  }
  std::ranges::sort(kinds);
  kinds.erase(std::unique(kinds.begin(), kinds.end()), kinds.end());
  return kinds;
}

std::optional<Ambush> Conflicts::draw_ambush(Choices& choices) const {
  if (by_code_.empty()) return std::nullopt;
  const uint32_t index = choices.below(static_cast<uint32_t>(by_code_.size()));
  auto [leader, follower] = std::next(by_code_.begin(), index)->second;
  // A load that goes first sees nothing of the store, so that is the less telling order.
  if (!leader.is_store) std::swap(leader, follower);
  if (choices.chance(1, follower.is_store ? 2 : 4)) std::swap(leader, follower);
  const uint32_t lead_steps =
      choices.chance(1, 4) ? kLongLeadSteps : choices.below(1U << choices.below(7));
  return Ambush{leader, follower, lead_steps};
}

}  // namespace waitlab::sim::live
