// A run's events, with each slot's in the order in which they began.
//
// A short run has one history. A long one is handed over in chapters, each a History in which every
// call has returned, so that nobody need hold all of it.
#pragma once

#include "sim/history/events.h"

namespace waitlab::sim {

// One process, from its start to its exit.
struct Life {
  // What it did while it was observed, in the notation of docs/server.md.
  [[nodiscard]] std::string order() const;

  uint32_t slot = 0;
  waitlab_owner owner{};
  std::vector<Note> notes;
};

struct History {
  template <typename Kind, typename Take>
  void each(Take take) const {
    for (const Event& event : events) {
      if (const auto* it = std::get_if<Kind>(&event)) take(*it);
    }
  }
  [[nodiscard]] std::vector<Life> lives() const;
  void add_to(Digest& digest) const;

  std::vector<Event> events;
};

// Keeps the ticks, for a host that runs one process at a time and so knows the whole order.
class Ticks {
 public:
  explicit Ticks(uint32_t slot_count) : last_(slot_count) {}

  // A slot's own ticks are even, which leaves room between them for what others do meanwhile.
  Tick next(uint32_t slot) { return last_[slot] += 2; }
  [[nodiscard]] uint32_t call_count(uint32_t slot) const { return last_[slot] / 4; }

  // `caller` may be kNobody.
  Intervals begin(uint32_t caller) {
    Intervals when(last_.size());
    mark(caller, when, &Interval::began);
    return when;
  }
  void end(uint32_t caller, Intervals& when) { mark(caller, when, &Interval::returned); }

 private:
  void mark(uint32_t caller, Intervals& when, Tick Interval::*edge) {
    for (uint32_t slot = 0; slot < last_.size(); ++slot) {
      when[slot].*edge = slot == caller ? next(slot) : last_[slot] + 1;
    }
  }

  std::vector<Tick> last_;
};

}  // namespace waitlab::sim
