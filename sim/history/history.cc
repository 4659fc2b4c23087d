#include "sim/history/history.h"

#include "sim/support/check.h"

namespace waitlab::sim {
namespace {

// Scrambling each field of each record would take a tenth of a workload's time.
template <typename... Values>
void fold(uint64_t& sum, Values... values) {
  ((sum = 0x9E3779B1 * sum + static_cast<uint64_t>(values)), ...);
}

void fold_visit(uint64_t& sum, const Visit& it) {
  fold(sum, it.what.index(), it.result, it.in_slot().began);
  if (const auto* trace = as<visit::Trace>(it.what)) {
    fold(sum, trace->read.lost_count, trace->read.next.position);
    for (const waitlab_record& record : trace->records) {
      fold(sum, record.position, record.kind << 8 | record.scope, record.detail,
           record.timestamp_ns, record.value, record.link);
    }
  } else if (const auto* statistics = as<visit::Statistics>(it.what)) {
    fold(sum, statistics->read.reset_count);
    for (const auto& row : statistics->rows)
      fold(sum, row.event, row.calls, row.total_ns, row.max_ns);
  } else if (const auto* totals = as<visit::Totals>(it.what)) {
    for (const auto& row : totals->rows) fold(sum, row.event, row.total.calls, row.total.total_ns);
  } else if (const auto* io = as<visit::Io>(it.what)) {
    for (const waitlab_io_cell& cell : io->cells) fold(sum, cell.operation_count);
  }
}

}  // namespace

void History::add_to(Digest& digest) const {
  uint64_t sum = 0;
  for (const Event& event : events) {
    if (const auto* it = as<Call>(event)) {
      fold(sum, it->what.index() << 8 | it->slot, it->last_clock_ns, it->label.owner.number);
    }
    if (const auto* it = as<Visit>(event)) fold_visit(sum, *it);
    if (const auto* it = as<Sample>(event)) fold(sum, it->event);
    if (const auto* it = as<ServerRun>(event)) fold(sum, it->digest);
  }
  digest.add(sum);
}

std::vector<Life> History::lives() const {
  std::vector<Life> lives;
  for (const Event& event : events) {
    const auto* made = as<Call>(event);
    if (const auto* start = made != nullptr ? as<call::StartProcess>(made->what) : nullptr) {
      lives.push_back({made->slot, start->owner});
    }
    const auto* note = as<Note>(event);
    if (note == nullptr) continue;
    const auto life = std::ranges::find(lives.rbegin(), lives.rend(), note->slot, &Life::slot);
    WAITLAB_CHECK(life != lives.rend());
    if (note->kind != Note::Kind::kObserveFromHere) {
      life->notes.push_back(*note);
      continue;
    }
    for (Note& earlier : life->notes) {
      if (earlier.kind == Note::Kind::kOrder) earlier.kind = Note::Kind::kUnobserved;
    }
  }
  return lives;
}

std::string Life::order() const {
  std::vector<std::pair<std::string_view, size_t>> runs;
  for (const Note& note : notes) {
    if (note.kind != Note::Kind::kOrder) continue;
    const bool may_repeat = note.text[0] == '~' || note.text.starts_with("<D");
    if (runs.empty() || !may_repeat || runs.back().first != note.text)
      runs.emplace_back(note.text, 0);
    ++runs.back().second;
  }
  std::string order;
  for (const auto& [text, count] : runs) {
    order.append(order.empty() ? "" : " ").append(text);
    if (count > 1) order += '*' + std::to_string(count);
  }
  return order;
}

}  // namespace waitlab::sim
