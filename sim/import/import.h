// A scenario that plays a trace. docs/import.md says what is kept and what is assumed.
#pragma once

#include "sim/history/host.h"
#include "sim/import/story.h"

namespace waitlab::sim::import {

struct Imported {
  struct Rows {
    size_t first = 0;
    size_t end = 0;
  };

  Scenario scenario;             // It has an actor for each backend, in order.
  std::vector<Rows> played;      // By backend: the rows that the scenario stands for.
  std::vector<uint32_t> events;  // The scenario's code for each of the trace's names.
  Assumptions assumptions;
};

// These two throw InputError if the scenario would be past one of the language's limits.
Imported import_trace(const Trace& trace);
// A scenario file, which opens with what was assumed.
std::string print_imported(const Imported& imported, const Trace& trace);

struct Fidelity {
  uint64_t wait_count = 0;               // Those that were compared.
  uint64_t ownerless_count = 0;          // Of those, the ones with no owner or query id to compare.
  uint64_t left_out_count = 0;           // The trace's other waits.
  std::vector<std::string> differences;  // The first in each backend that has one.
};

// Plays the scenario, and compares the trace that the hooks then write with the original.
Fidelity compare_with_original(const Imported& imported, const Trace& original, Host& host);

}  // namespace waitlab::sim::import
