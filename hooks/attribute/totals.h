// Totals a rule's charges by account and wait event.
#pragma once

#include <cstdint>
#include <deque>
#include <iosfwd>
#include <map>
#include <tuple>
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
  Totals() = default;
  Totals(const Totals&) = delete;  // The index points into the rows.
  Totals& operator=(const Totals&) = delete;

  void charge(const BackendTrace& backend, const Row& wait, const Account& account) override;

  // In order of the account's pid, then of first_seq.
  TotalRows finish() &&;

 private:
  using Key = std::tuple<int32_t, int64_t, Bucket, Phase, std::optional<int64_t>>;

  // Where one event's rows are. Accounts nearly always come in ascending order, and then finding
  // one touches only the newest row, where a hash table would miss the cache.
  struct EventIndex {
    std::vector<Total*> ascending;
    std::map<Key, Total*> others;
  };

  Total& row_for(const Account& account, NameId name);

  TotalRows rows_;
  std::vector<EventIndex> events_;  // By NameId.
};

// With the columns of the reference patch's pg_wait_event_trace_by_statement(), after owner_pid.
void write_totals_csv(const TotalRows& totals, const NameTable& names, std::ostream& out);

}  // namespace waitlab
