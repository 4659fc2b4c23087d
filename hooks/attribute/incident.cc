#include "hooks/attribute/incident.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "hooks/attribute/largest_first.h"
#include "hooks/attribute/saturating.h"

namespace waitlab {
namespace {

// The last entry of `pid` that is not after `at_ns`, or null.
template <typename Timeline>
auto* latest_entry(Timeline& timeline, int32_t pid, int64_t at_ns) {
  const auto later = timeline.upper_bound({pid, at_ns});
  const bool has_one = later != timeline.begin() && std::prev(later)->first.first == pid;
  return has_one ? &*std::prev(later) : nullptr;
}

}  // namespace

const Blockage* Incident::blockage_of(int32_t pid, const Row& wait) const {
  const auto* entry = latest_entry(blockages, pid, wait.timestamp_ns);
  return entry != nullptr && entry->second.until_ns >= wait.timestamp_ns ? &entry->second : nullptr;
}

void IncidentScan::take(int32_t pid, const Row& row) {
  latest_ns_ = std::max(latest_ns_, row.timestamp_ns);
  if (!row.is_wait()) return;
  if (!notes_.locks.empty()) take_lock_wait(pid, row);
  if (row.scope != Scope::kBackground) return;
  const TraceNotes::Backend* backend = notes_.backend_at(pid, row.timestamp_ns);
  WaitSum& sum = background_[{backend != nullptr ? backend->type : std::string_view(), row.name}];
  sum = {row.name, sum.calls + 1, sum.total_ns + row.duration_ns()};
}

void IncidentScan::end_backend(int32_t pid) {
  const int64_t latest_ns = std::exchange(latest_ns_, 0);
  if (notes_.unfinished_waits.contains(pid) || notes_.open_transactions.contains(pid)) {
    latest_by_pid_[pid] = std::max(latest_by_pid_[pid], latest_ns);
  }
}

// A note is taken just before its wait begins. If some were lost, only a wait that follows its note
// closely can be known to be that note's. One lock wait may be several records.
Blockage* IncidentScan::take_lock_wait(int32_t pid, const Row& wait) {
  constexpr int64_t kGapNsMax = 100'000'000;
  if (names_[wait.name].type != "Lock") return nullptr;
  const auto* note = latest_entry(notes_.locks, pid, wait.timestamp_ns);
  if (note == nullptr) return nullptr;
  const int64_t noted_ns = note->first.second;
  const auto known = incident_.blockages.find(note->first);
  const int64_t last_ns = known != incident_.blockages.end() ? known->second.until_ns : noted_ns;
  if (wait.timestamp_ns - wait.duration_ns() - last_ns > kGapNsMax) return nullptr;
  return &(incident_.blockages[note->first] = {pid, noted_ns, &note->second, wait.timestamp_ns});
}

Incident IncidentScan::finish(int64_t over_ns) && {
  find_stuck(over_ns);
  find_heads();
  find_blockers(over_ns);
  sum_background();
  return std::move(incident_);
}

void IncidentScan::find_stuck(int64_t over_ns) {
  std::map<int32_t, StuckRequest> by_pid;
  // A later record, from a later poll or recording, shows that the process has moved on.
  for (const auto& [pid, open] : notes_.open_transactions) {
    if (latest_by_pid_[pid] <= open.at_ns)
      by_pid[pid] = {pid, open.at_ns, open.at_ns - open.since_ns};
  }
  for (const auto& [pid, wait] : notes_.unfinished_waits) {
    if (latest_by_pid_[pid] > wait.row.timestamp_ns || wait.row.scope == Scope::kWorker) continue;
    StuckRequest& stuck = by_pid[pid];
    Blockage* blockage = take_lock_wait(pid, wait.row);
    if (blockage != nullptr) blockage->is_unfinished = true;
    stuck = {pid, std::max(stuck.at_ns, wait.row.timestamp_ns),
             std::max(stuck.age_ns, wait.row.duration_ns()), &wait, blockage};
  }
  for (const auto& [pid, stuck] : by_pid) {
    // Autovacuum and the like have transactions too, but no client waits for them.
    const TraceNotes::Backend* backend = notes_.backend_at(pid, stuck.at_ns);
    const bool has_client = backend == nullptr || !backend->user.empty();
    if (has_client && stuck.age_ns > over_ns) incident_.stuck.push_back(stuck);
  }
  sort_largest_first(incident_.stuck, &StuckRequest::age_ns);
}

void IncidentScan::find_heads() {
  // Processes that were all waiting when the recording began were noted in any order.
  const auto blockage_at = [&](int32_t pid, int64_t at_ns) -> const Blockage* {
    auto it = incident_.blockages.upper_bound({pid, at_ns});
    if (it != incident_.blockages.end() && it->second.pid == pid &&
        it->second.lock->since_ns <= at_ns) {
      return &it->second;
    }
    const auto* entry = latest_entry(incident_.blockages, pid, at_ns);
    return entry != nullptr && entry->second.until_ns > at_ns ? &entry->second : nullptr;
  };
  constexpr int kChainLengthMax = 64;  // A deadlock's has no end.
  for (auto& [place, blockage] : incident_.blockages) {
    blockage.head = &blockage;
    for (int length = 0; length < kChainLengthMax && blockage.head->lock->blocker; ++length) {
      const Blockage* next = blockage_at(*blockage.head->lock->blocker, blockage.noted_ns);
      if (next == nullptr || !next->lock->blocker || next->lock->blocker == blockage.pid) break;
      blockage.head = next;
    }
  }
}

void IncidentScan::find_blockers(int64_t over_ns) {
  std::map<std::pair<int32_t, std::string_view>, Blocker> blockers;
  for (const auto& [place, blockage] : incident_.blockages) {
    const Blockage& head = *blockage.head;
    if (blockage.duration_ns() <= over_ns || !head.lock->blocker) continue;
    const int32_t pid = *head.lock->blocker;
    const std::string_view sql = notes_.sql_at(pid, head.noted_ns);
    Blocker& blocker =
        blockers.try_emplace({pid, sql}, Blocker{pid, head.noted_ns, sql}).first->second;
    add_saturating(blocker.blocked_ns, blockage.duration_ns());
    blocker.blocked.push_back(&blockage);
  }
  for (auto& [key, blocker] : blockers) {
    sort_largest_first(blocker.blocked, [](const Blockage* it) { return it->duration_ns(); });
    incident_.blockers.push_back(std::move(blocker));
  }
  sort_largest_first(incident_.blockers, &Blocker::blocked_ns);
}

void IncidentScan::sum_background() {
  std::vector<BackgroundWaits>& all = incident_.background;
  for (const auto& [key, sum] : background_) {
    if (all.empty() || all.back().type != key.first) all.push_back({std::string(key.first)});
    const bool is_idle = names_[sum.name].type == "Activity";
    (is_idle ? all.back().idle_ns : all.back().wait_ns) += sum.total_ns;
    if (!is_idle) all.back().waits.push_back(sum);
  }
  for (BackgroundWaits& of_type : all) sort_largest_first(of_type.waits, &WaitSum::total_ns);
  sort_largest_first(all, &BackgroundWaits::wait_ns);
}

}  // namespace waitlab
