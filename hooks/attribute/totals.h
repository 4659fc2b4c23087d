// Totals a rule's charges by account and wait event.
#pragma once

#include <cstdint>
#include <deque>
#include <iosfwd>
#include <vector>

#include "hooks/attribute/account.h"

namespace waitlab {

struct Total {
  Account account;
  int64_t first_seq = 0;  // Of its earliest wait. Waits of parallel workers count as the last.
  int64_t total_ns = 0;
  uint32_t calls = 0;
  NameId name = 0;
};

// A deque, because growing a vector of millions would double the peak memory.
using TotalRows = std::deque<Total>;

class Totals final : public ChargeSink {
 public:
  void charge(const BackendTrace& backend, const Row& wait, const Account& account) override;

  // In order of the account's pid, then of first_seq.
  TotalRows finish() &&;

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t row_number = 0;  // Counts from 1; 0 is a free slot.
  };

  void grow();

  TotalRows rows_;
  std::vector<Slot> slots_;  // An open-addressed index of rows_.
};

// With the columns of the reference patch's pg_wait_event_trace_by_statement(), after owner_pid.
void write_totals_csv(const TotalRows& totals, const NameTable& names, std::ostream& out);

}  // namespace waitlab
