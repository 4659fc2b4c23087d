#include "sim/check/recording.h"

namespace waitlab::sim {
namespace {

constexpr size_t kPieceRowsMin = 4096;
constexpr size_t kBackendRowsMax = 1
                                   << 16;  // Past this, a Parse that has not run is not waited for.
constexpr size_t kBacklogRowsMax = 1 << 20;  // Past this, nothing is.

template <typename Item>
auto at(std::vector<Item>& items, size_t index) {
  return items.begin() + static_cast<ptrdiff_t>(index);
}

size_t after_boundary(const std::vector<Row>& rows, size_t from) {
  while (from < rows.size() && !is_boundary(rows[from++].kind)) continue;
  return from;
}

// A whole ring starts with the transaction of a backend's start-up, or with a worker's start.
bool is_first_of_life(const Row& row, const Cause& cause) {
  return row.kind == RecordKind::kWorkerStart ||
         (row.kind == RecordKind::kTxnCommit && cause.label.activity != Activity::kInterrupt &&
          cause.label.owner == kBackground);
}

}  // namespace

Cut draw_cut(const Trace& trace, Choices& choices) {
  if (trace.backends.empty()) return {};
  const size_t backend = choices.below(static_cast<uint32_t>(trace.backends.size()));
  const auto size = static_cast<uint32_t>(trace.backends[backend].rows.size());
  const uint32_t at = choices.below(size + 1);
  switch (choices.below(6)) {
    case 0: return {backend, 0, at};
    case 1: return {backend, at, size};
    case 2:
    case 3: {
      // Whole messages, which leave no fragment behind to show what they were.
      const std::vector<Row>& rows = trace.backends[backend].rows;
      const size_t begin = after_boundary(rows, at);
      const size_t end = after_boundary(rows, begin);
      return {backend, begin, choices.chance(1, 2) ? after_boundary(rows, end) : end};
    }
    default: return {backend, at, std::min(size, at + choices.between(1, 12))};
  }
}

Recording Recording::without(Cut cut) const {
  Recording rest = *this;
  if (cut.begin == cut.end) return rest;
  std::vector<Row>& rows = rest.trace.backends[cut.backend].rows;
  Backend& backend = rest.backends[cut.backend];
  if (!backend.causes.empty()) {
    for (size_t row = cut.begin; row < cut.end; ++row) {
      backend.lost_markers.emplace_back(rows[row].seq, backend.causes[row]);
    }
    std::ranges::sort(backend.lost_markers, {}, [](const auto& it) { return it.first; });
    backend.lost.push_back(
        {backend.causes[cut.begin].when.began,
         cut.end == rows.size() ? kNeverTick : backend.causes[cut.end - 1].when.returned});
    backend.causes.erase(at(backend.causes, cut.begin), at(backend.causes, cut.end));
  }
  backend.is_whole = false;
  rows.erase(at(rows, cut.begin), at(rows, cut.end));
  return rest;
}

size_t TraceKeeper::backend_for(const RingRead& read, Tick ring) {
  std::vector<BackendTrace>& traces = backlog_.trace.backends;
  const int32_t pid = read.got->read.owner_pid;
  const size_t index =
      std::ranges::lower_bound(traces, pid, {}, &BackendTrace::pid) - traces.begin();
  if (index < traces.size() && traces[index].pid == pid) {
    if (backlog_.backends[index].ring == ring) return index;
    // A process that turns tracing off and on gets a new ring, which counts from the start.
    move_rows(index, traces[index].rows.size(), /*last_stays=*/false, pieces_.emplace_back());
  }
  traces.insert(at(traces, index), {.pid = pid});
  backlog_.backends.insert(at(backlog_.backends, index), {.slot = read.visit->slot, .ring = ring});
  return index;
}

void TraceKeeper::add(const RingRead& read) {
  const std::vector<waitlab_record>& records = read.got->records;
  if (records.empty() && scenario_.is_workload()) return;
  const RingRead::Match* match = read.best();
  const size_t backend = backend_for(read, match != nullptr ? match->ring->starts.began : 0);
  std::vector<Row>& rows = backlog_.trace.backends[backend].rows;
  const size_t known_count = rows.size();
  // A worker that traced nothing leaves its predecessor's ring to be read again.
  for (const waitlab_record& record : records) {
    if (rows.empty() || int64_t(record.position) > rows.back().seq)
      rows.push_back(row_maker_.row_of(record));
  }
  row_count_ += rows.size() - known_count;
  if (!scenario_.runs_sql(read.visit->slot)) return;
  if (match == nullptr || match->misfit != nullptr) {
    backlog_.obstacle = "a ring does not hold what happened";
  } else if (match->is_ambiguous) {
    backlog_.obstacle = "two records of a ring cannot be told apart";
  } else if (backlog_.backends[backend].causes.size() == known_count) {
    return add_causes(read, *match, records.size() - (rows.size() - known_count), backend);
  }
  backlog_.backends[backend].causes.clear();
}

// A client that lowers its level frees its ring, with whatever no poll had yet read.
void TraceKeeper::end_ring(uint32_t slot) {
  if (!scenario_.is_workload() || slot >= scenario_.actors.size()) return;
  for (Recording::Backend& backend : backlog_.backends) {
    if (backend.slot != slot || backend.causes.empty()) continue;
    if (!backend.lost.empty() && backend.lost.back().returned == kNeverTick) continue;
    backend.lost.push_back({backend.causes.back().when.began, kNeverTick});
    backend.is_whole = false;
  }
}

void TraceKeeper::add_causes(const RingRead& read, const RingRead::Match& match,
                             size_t first_record, size_t index) {
  Recording::Backend& backend = backlog_.backends[index];
  const std::vector<Row>& rows = backlog_.trace.backends[index].rows;
  const std::vector<Entry>& entries = match.ring->entries;
  for (size_t record = first_record; record < read.got->records.size(); ++record) {
    const uint32_t entry = match.entries[record];
    const size_t row = backend.causes.size();
    const Cause& cause = backend.causes.emplace_back(entries[entry].cause);
    if (row == 0 ? is_first_of_life(rows[0], cause) : rows[row].seq == rows[row - 1].seq + 1)
      continue;
    backend.is_whole = false;
    backend.lost.push_back(
        {row == 0 ? 0 : backend.causes[row - 1].when.began, cause.when.returned});

    // If no entry in between can have gone unwritten, each lost position is known to be one's.
    const uint32_t first_entry = record == 0 ? 0 : match.entries[record - 1] + 1;
    const uint64_t position = record == 0 ? match.ring->position.max : rows[row - 1].seq + 1;
    if (position + (entry - first_entry) != uint64_t(rows[row].seq)) continue;
    for (uint32_t lost = first_entry; lost < entry; ++lost) {
      if (entries[lost].kind == RecordKind::kWait) continue;
      backend.lost_markers.emplace_back(position + (lost - first_entry), entries[lost].cause);
    }
  }
}

size_t TraceKeeper::rows_up_to_idle(size_t index) {
  Recording::Backend& backend = backlog_.backends[index];
  const std::vector<Row>& rows = backlog_.trace.backends[index].rows;
  size_t count = backend.causes.size();
  // A failed transaction gets an Idle too, though later rows may still link to its executions.
  const auto is_between_transactions = [](const Row& it) {
    return it.kind == RecordKind::kIdle && it.scope != Scope::kIdleInTransaction;
  };
  while (count > 1 && !is_between_transactions(rows[count - 1])) --count;
  if (count <= 1) return 0;
  // A Parse belongs with its statement's first execution.
  const Tick idle = backend.causes[count - 1].when.began;
  const auto awaits_execution = [&](const Request& it) {
    if (it.begun_after >= idle || !is<message::Parse>(*it.message)) return false;
    const Request& whole = *requests_.find(it.part_of);
    return !whole.is_execution || whole.begun_after >= idle;
  };
  if (std::ranges::none_of(requests_.of_slot(backend.slot), awaits_execution)) return count;
  if (rows.size() < kBackendRowsMax) return 0;
  backend.is_whole = false;
  return count;
}

// A leader waits for its workers to exit before it is idle.
bool TraceKeeper::has_finished(const Recording::Backend& worker, const Recording& piece) const {
  return std::ranges::all_of(worker.causes, [&](const Cause& cause) {
    const Request* request = requests_.find(cause.label.owner);
    const auto leader =
        std::ranges::find(piece.backends, cause.label.owner.slot, &Recording::Backend::slot);
    return request == nullptr ||
           (leader != piece.backends.end() && request->begun_after < leader->until);
  });
}

void TraceKeeper::move_rows(size_t index, size_t count, bool last_stays, Recording& piece) {
  Recording::Backend& from = backlog_.backends[index];
  BackendTrace& trace = backlog_.trace.backends[index];
  if (piece.backends.empty()) piece = {{backlog_.trace.names}, {}, backlog_.obstacle};
  const size_t place =
      std::ranges::lower_bound(piece.trace.backends, trace.pid, {}, &BackendTrace::pid) -
      piece.trace.backends.begin();
  std::vector<Row>& rows =
      piece.trace.backends.insert(at(piece.trace.backends, place), std::move(trace))->rows;
  Recording::Backend& to = *piece.backends.insert(at(piece.backends, place), std::move(from));
  if (!last_stays) {
    // Nothing shows that the rest of its life is not still to come.
    if (!to.causes.empty()) to.lost.push_back({to.causes.back().when.began, kNeverTick});
    to.is_whole = false;
    backlog_.backends.erase(at(backlog_.backends, index));
    backlog_.trace.backends.erase(at(backlog_.trace.backends, index));
    return;
  }
  to.until = to.causes[count - 1].when.began;
  trace = {piece.trace.backends[place].pid, {at(rows, count - 1), rows.end()}};
  from = {to.slot, to.ring, {at(to.causes, count - 1), to.causes.end()}, {}, {}, to.is_whole};
  std::ranges::copy_if(to.lost, std::back_inserter(from.lost),
                       [&](Interval it) { return it.returned > to.until; });
  std::ranges::copy_if(to.lost_markers, std::back_inserter(from.lost_markers),
                       [&](const auto& it) { return it.first > trace.rows[0].seq; });
  rows.resize(count);
  to.causes.resize(count);
  to.lost.push_back({to.until, kNeverTick});
}

std::vector<Recording> TraceKeeper::take_pieces(bool takes_all) {
  if (takes_all) pieces_.push_back(std::move(backlog_));
  if (takes_all || row_count_ < kPieceRowsMin) return std::exchange(pieces_, {});

  size_t backlog_size = row_count_ = 0;
  for (const BackendTrace& backend : backlog_.trace.backends) backlog_size += backend.rows.size();
  Recording& piece = pieces_.emplace_back();
  // Clients first, since whether a worker has finished depends on its leader.
  for (const bool of_workers : {false, true}) {
    for (size_t index = backlog_.backends.size(); index-- > 0;) {
      const Recording::Backend& backend = backlog_.backends[index];
      if (of_workers != (backend.slot >= scenario_.actors.size())) continue;
      if (backlog_size > kBacklogRowsMax || (of_workers && has_finished(backend, piece))) {
        move_rows(index, backlog_.trace.backends[index].rows.size(), /*last_stays=*/false, piece);
      } else if (const size_t count = of_workers ? 0 : rows_up_to_idle(index)) {
        move_rows(index, count, /*last_stays=*/true, piece);
      }
    }
  }
  return std::exchange(pieces_, {});
}

}  // namespace waitlab::sim
