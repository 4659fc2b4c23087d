// The production ring on the bare engine, with no recorder around it: four slots, six records, and
// one reader that takes one snapshot. That is small enough to exhaust, and to set beside Relacy.
#pragma once

#include "hooks/record/ring.h"
#include "sim/engine/engine.h"

namespace waitlab::sim {

struct RingSnapshot {
  bool is_right = true;
  size_t record_count = 0;
  uint64_t lost_count = 0;
};

inline RingSnapshot snapshot_bare_ring(Strategy& strategy) {
  Engine& engine = Engine::instance();
  engine.reset({.strategy = &strategy, .thread_count = 2, .weak_memory = true});
  record::Ring* ring = record::Ring::create(4, 0);
  std::array<waitlab_record, 8> records{};
  waitlab_trace_read read = {.records = records.data(), .record_capacity = records.size()};
  engine.spawn(0, 0, [ring] {
    for (uint32_t i = 0; i < 6; ++i)
      ring->append({.detail = 100 + i, .timestamp_ns = 200 + i, .value = 300 + i});
  });
  engine.spawn(1, 0, [&] { ring->read(0, read); });
  engine.run();

  RingSnapshot snapshot = {
      engine.hazards().empty() && read.record_count + read.lost_count == read.next.position,
      read.record_count, read.lost_count};
  for (const waitlab_record& it : std::span(records).first(read.record_count)) {
    snapshot.is_right &= it.detail == 100 + it.position &&
                         it.timestamp_ns == int64_t(200 + it.position) &&
                         it.value == int64_t(300 + it.position);
  }
  return snapshot;
}

}  // namespace waitlab::sim
