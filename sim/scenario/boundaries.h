// Values at the edges of what a field, a table, a histogram or a timer can hold, for generators.
//
// They come from the widths of integers and from what docs/recorder.md promises, and not from any
// one recorder's code. Those that make a run slow are drawn only by a blind search, and rarely.
#pragma once

#include "sim/engine/choices.h"
#include "sim/scenario/scenario.h"

namespace waitlab::sim::boundary {

// Just short of one at which a narrower counter would wrap.
uint64_t position(Choices& choices);
uint32_t pid(Choices& choices);
int64_t query_id(Choices& choices);
uint32_t error_number(Choices& choices);
// Forwards or back, by about a power of two.
int64_t leap_ns(Choices& choices);

// Of waits or of records: a few, or about as many as fill the ring or a byte.
uint32_t count(Choices& choices, uint32_t ring_records);
uint32_t operation_count(Choices& choices);
uint32_t tranche_count(Choices& choices);
uint32_t io_bucket_count(Choices& choices);
size_t slot_count(Choices& choices, size_t min);

// Of any class, with an id at or just past the end of a table.
uint32_t event(Choices& choices);
// These all have one home in a hash table of 32 places.
constexpr uint32_t colliding_tranche(uint32_t index) { return 1U << 24 | (1 + 32 * index); }
// At least three distinct events, which fill some table and then overflow it.
std::vector<uint32_t> table_filling(Choices& choices, const Settings& settings);

// Each of these adds lines to a process.

// Waits that bring one event's total to 2^63, or to just under that.
void total_at_limit(Choices& choices, uint32_t event, std::vector<ProcessStep>& steps);
void every_kind_of_io(Choices& choices, std::vector<ProcessStep>& steps);
// A flush that comes just as the policy first allows it or demands it, or just before.
void flushes_on_time(Choices& choices, std::vector<ProcessStep>& steps);

}  // namespace waitlab::sim::boundary
