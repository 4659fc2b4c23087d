#include "hooks/attribute/tallies.h"

#include <algorithm>
#include <tuple>

namespace waitlab {
namespace {

auto tally_key(const Tally& tally) { return std::tuple(tally.phase, tally.name, tally.ambiguity); }

}  // namespace

void Tallies::absorb(Tallies& other) {
  for (const Tally& tally : other.list_) add(tally);
  other.clear();
}

void Tallies::clear() {
  list_.clear();
  size_for_summing_ = kFirstSizeForSumming;
}

std::span<const Tally> Tallies::sum() {
  if (grain_ == Grain::kSums && list_.size() > 1) {
    std::sort(list_.begin(), list_.end(),
              [](const Tally& a, const Tally& b) { return tally_key(a) < tally_key(b); });
    auto last = list_.begin();
    for (auto next = last + 1; next != list_.end(); ++next) {
      if (tally_key(*next) != tally_key(*last)) {
        *++last = *next;
        continue;
      }
      last->first_seq = std::min(last->first_seq, next->first_seq);
      last->total_ns += next->total_ns;
      last->calls += next->calls;
      if (last->longest.yields_to(next->longest)) last->longest = next->longest;
    }
    list_.erase(last + 1, list_.end());
  }
  // Doubling keeps the work for each wait small.
  size_for_summing_ = std::max(kFirstSizeForSumming, 2 * list_.size());
  return list_;
}

}  // namespace waitlab
