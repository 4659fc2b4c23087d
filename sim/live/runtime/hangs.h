// Decides that the server will never answer a client. One of these lasts from the last time that
// any client got somewhere.
#pragma once

#include "sim/live/runtime/processes.h"

namespace waitlab::sim::live {

class HangDetector {
 public:
  HangDetector();

  // Every process is blocked. If this returns false, it has woken one.
  bool is_worth_waiting_until(int64_t timer_ns);

  // Each of these reports a hang of this process, if there is one.
  void notice_step();
  uint32_t notice_spin();  // Returns how many there have been.
  void notice_waking(const Blockage& from);

  // A fault has moved the clock, which is no sign of a hang.
  void notice_delay();

 private:
  int64_t since_ns_;
  uint64_t step_count_ = 0;
  uint32_t spin_count_ = 0;
  uint32_t timer_count_ = 0;
  uint32_t own_timer_count_ = 0;  // Of backends that owe their clients an answer.
  const Process* accused_ = nullptr;
};

}  // namespace waitlab::sim::live
