#include "sim/ring/ring_workload.h"

#include "hooks/record/ring.h"
#include "sim/check/checkers.h"

namespace waitlab::sim {

RingWorkload generate_ring_workload(Choices& choices) {
  RingWorkload workload;
  workload.capacity = 1U << choices.below(4);
  workload.first_position = choices.chance(1, 2) ? (uint64_t{1} << 31) - choices.below(8) : 0;
  workload.prefill_count = choices.below(2 * workload.capacity + 1);
  workload.append_count = choices.between(1, 10);
  workload.read_count = choices.between(1, 3);
  workload.read_limit = choices.between(1, 9);
  return workload;
}

RingRunner::RingRunner(const RingWorkload& workload)
    : workload_(workload), reads_(workload.read_count) {
  // Every word of every record is different, so that any mixture shows.
  for (uint32_t i = 0; i < workload.prefill_count + workload.append_count; ++i) {
    truth_.entries.push_back({.kind = static_cast<RecordKind>(i % 7),
                              .detail = 100 + i,
                              .value = 2000 + i,
                              .timestamp_ns = 30'000 + i,
                              .other_timestamp_ns = 30'000 + i});
  }
}

void RingRunner::append(size_t index) {
  Entry& entry = truth_.entries[index];
  entry.born = ++last_tick_;
  static_cast<record::Ring*>(ring_)->append({.kind = entry.kind,
                                             .detail = entry.detail,
                                             .timestamp_ns = entry.timestamp_ns,
                                             .value = entry.value});
  entry.settled = ++last_tick_;
}

void RingRunner::read_all() {
  const Engine& engine = Engine::instance();
  waitlab_cursor cursor{};
  for (TraceVisit& visit : reads_) {
    const uint32_t stale_before = engine.stale_load_count();
    visit.records.resize(workload_.read_limit);
    visit.from = cursor;
    visit.read = {.records = visit.records.data(), .record_capacity = visit.records.size()};
    visit.when.began = ++last_tick_;
    static_cast<const record::Ring*>(ring_)->read(cursor.position, visit.read);
    visit.when.returned = ++last_tick_;
    visit.saw_stale = engine.stale_load_count() != stale_before;
    visit.records.resize(visit.read.record_count);
    visit.read.next.ring_id = 1;
    cursor = visit.read.next;
  }
}

Findings RingRunner::run(Strategy& strategy) {
  Engine& engine = Engine::instance();
  engine.reset({.strategy = &strategy, .weak_memory = true});
  last_tick_ = 0;
  ring_ = record::Ring::create(workload_.capacity, workload_.first_position);
  for (size_t i = 0; i < workload_.prefill_count; ++i) append(i);
  engine.spawn(0, 0, [this] {
    for (size_t i = workload_.prefill_count; i < truth_.entries.size(); ++i) append(i);
  });
  engine.spawn(1, 0, [this] { read_all(); });
  engine.run();

  Findings findings;
  if (engine.hazard()) findings.violate(Invariant::kMemorySafe, engine.hazard()->detail);
  for (const TraceVisit& visit : reads_) {
    if (findings.violation) break;
    check_ring_read(visit, truth_, {workload_.capacity, workload_.first_position}, findings);
  }
  return findings;
}

}  // namespace waitlab::sim
