#include "hooks/attribute/wait_charger.h"

#include <algorithm>
#include <utility>

#include "hooks/trace/nearly_sorted.h"

namespace waitlab {
namespace {

// REQUIRES: there is such a row.
const Row& row_at(const std::vector<Row>& rows, int64_t seq) {
  // Where nothing was lost, the seq says where the row is.
  const uint64_t offset = static_cast<uint64_t>(seq) - static_cast<uint64_t>(rows[0].seq);
  if (offset < rows.size() && rows[offset].seq == seq) return rows[offset];
  return *std::partition_point(rows.begin(), rows.end(),
                               [&](const Row& row) { return row.seq < seq; });
}

}  // namespace

std::vector<Execution> WaitCharger::run(RuleScan& rule) {
  for (const BackendTrace& backend : trace_.backends) {
    current_ = &backend;
    for (const Row& row : backend.rows) rule.take(backend.pid, row);
    rule.end_backend(backend.pid);
  }
  current_ = nullptr;
  rule.finish();
  sort_nearly_sorted(executions_, [](const Execution& a, const Execution& b) {
    return std::pair(a.pid, a.seq) < std::pair(b.pid, b.seq);
  });
  return std::move(executions_);
}

void WaitCharger::close(const Account& account, bool /*failed*/, std::span<const Tally> tallies) {
  Account in_phase = account;
  for (const Tally& tally : tallies) {
    in_phase.phase = tally.phase;
    charge(tally.longest.place, in_phase);
  }
}

void WaitCharger::charge(const WaitPlace& place, const Account& account) {
  const BackendTrace* backend = current_;
  if (backend == nullptr) {
    // Only parallel workers and their leaders are left by now. The recordings of one pid are in
    // order of seq.
    backend = &*std::partition_point(
        trace_.backends.begin(), trace_.backends.end(), [&](const BackendTrace& it) {
          return it.pid < place.pid ||
                 (it.pid == place.pid && (it.rows.empty() || it.rows.back().seq < place.seq));
        });
  }
  sink_.charge(*backend, row_at(backend->rows, place.seq), account);
}

}  // namespace waitlab
