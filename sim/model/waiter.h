// A backend waiting, as the scenario states it and for the CPU, the disk and the WAL, and the
// timeouts that cut that short.
#pragma once

#include "sim/model/backend_part.h"

namespace waitlab::sim {

class Waiter : BackendPart {
 public:
  using BackendPart::BackendPart;

  void start_statement_timer();
  void stop_statement_timer() { statement_deadline_ns_ = kForever; }
  [[nodiscard]] int64_t statement_deadline_ns() const { return statement_deadline_ns_; }
  void check_for_interrupts();
  [[noreturn]] void time_out(const char* sqlstate);

  // Event 0 stands for time on the CPU.
  void wait(uint32_t event, int64_t duration_ns);
  void read_pages(const action::Read& read);
  void flush_wal();
  void flush_io_if_due();

  int64_t statement_timeout_ns = 0;  // These two: 0 is none.
  int64_t lock_timeout_ns = 0;
  bool holding_interrupts = false;  // Once a transaction has begun to end, no timeout stops it.

 private:
  void compute(int64_t duration_ns);
  void do_io(uint32_t event, waitlab_io_kind kind, Duration service, bool reaches_disk);

  int64_t statement_deadline_ns_ = kForever;
  int64_t io_flush_due_ns_ = kForever;
};

}  // namespace waitlab::sim
