// One process's time, which runs ahead of the engine's until it next sleeps, and what its clock
// shows, which a fault can make something else.
#pragma once

#include <utility>

#include "sim/engine/engine.h"

namespace waitlab::sim {

class ProcessClock {
 public:
  explicit ProcessClock(int64_t start_ns) : own_now_ns_(start_ns) {}

  [[nodiscard]] int64_t now_ns() const { return std::max(own_now_ns_, engine_.now_ns()); }
  void spend(int64_t duration_ns) {
    is_work_instant_ ? step(duration_ns) : void(own_now_ns_ = now_ns() + duration_ns);
  }
  // From now on, what it spends moves only the time that it shows.
  void make_work_instant() { is_work_instant_ = true; }
  // The time, as a statement's timestamp has it. No fault changes that.
  [[nodiscard]] int64_t stamp_ns() const { return is_work_instant_ ? shown_ns() : now_ns(); }
  // In causal order nobody shares a clock, so time passes without anyone else being run.
  void sleep(int64_t duration_ns) {
    if (engine_.is_causal()) return spend(duration_ns);
    const int64_t until_ns = now_ns() + duration_ns;
    while (engine_.now_ns() < until_ns) engine_.block_until(until_ns);
  }

  [[nodiscard]] int64_t shown_ns() const { return now_ns() + offset_ns_; }
  int64_t read() {
    if (!std::exchange(is_held_, false)) last_reading_ns_ = shown_ns();
    return last_reading_ns_;
  }
  void step(int64_t by_ns) { offset_ns_ += by_ns; }
  // Undoes a step, even for a clock that stalls next: no two readings may be 2^63 ns apart.
  void take_back(int64_t step_ns) {
    offset_ns_ -= step_ns;
    if (step_ns != 0) last_reading_ns_ = shown_ns();
  }
  // The next reading is this one, or else the same as the last.
  void hold(std::optional<int64_t> reading_ns = std::nullopt) {
    last_reading_ns_ = reading_ns.value_or(last_reading_ns_);
    is_held_ = true;
  }

 private:
  Engine& engine_ = Engine::instance();
  int64_t own_now_ns_;
  int64_t offset_ns_ = 0;
  int64_t last_reading_ns_ = 0;
  bool is_held_ = false;
  bool is_work_instant_ = false;
};

}  // namespace waitlab::sim
