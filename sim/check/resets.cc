#include "sim/check/resets.h"

namespace waitlab::sim {

Resets::Resets(const Evidence& evidence, const Tenancy& tenancy, const Visit& read) {
  const WaitList& list = tenancy.counted;
  const std::vector<Entry>& waits = list.waits;
  const Interval when = read.in_slot();
  std::vector<bool> may_start_at(waits.size() + 1);
  size_t start_min = 0;
  for (const Tenancy::OwnReset& reset : tenancy.own_resets) {
    if (reset.when.began > when.returned) continue;
    const bool certain = reset.when.before(when) && !read.saw_stale;
    may_start_at[reset.wait_count] = true;
    count.add(1, certain);
    if (certain) start_min = reset.wait_count;
  }
  own_count_max = count.max;

  bool obeyed_any = false;
  for (const Visit* request : evidence.visits) {
    const auto* reset = as<visit::Reset>(request->what);
    if (reset == nullptr || (reset->owner.pid != 0 && !tenancy.is_of(reset->owner))) continue;
    const Interval asked = request->in(read.slot);
    if (read.before(*request) || asked.returned < tenancy.starts.began) continue;
    // It is obeyed as a wait is counted: none counted before it, and no later than the first after.
    const size_t first = list.settled_before(asked.began);
    size_t last = list.born_before(asked.returned);
    while (last < waits.size() && !waits[last].is_required()) ++last;
    if (evidence.slots[read.slot].saw_stale) last = waits.size();
    for (size_t i = first; i <= last && i < waits.size(); ++i) may_start_at[i] = true;
    ++count.max;
    if (last < waits.size() && waits[last].settled < when.began && !read.saw_stale &&
        !request->saw_stale && tenancy.starts.before(asked)) {
      obeyed_any = true;
      start_min = std::max(start_min, first);
    }
  }
  count.min += obeyed_any ? 1 : 0;

  const bool shows_none = std::get<visit::Statistics>(read.what).read.reset_count == 0;
  for (size_t start = start_min; start <= list.born_before(when.returned); ++start) {
    if (shows_none ? start == 0 : may_start_at[start]) starts.push_back(start);
  }
}

}  // namespace waitlab::sim
