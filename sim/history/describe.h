// What a reader was given, in lines for a person.
#pragma once

#include "hooks/trace/event_catalog.h"
#include "sim/history/events.h"

namespace waitlab::sim {

// "a wait of 5 ns in IO:DataFileRead, ending at 7", or "QueryStart 3 at depth 0, at 7".
std::string describe(const waitlab_record& record, const EventCatalog& events);

std::vector<std::string> describe(const visit::Trace& got, const EventCatalog& events);
std::vector<std::string> describe(const visit::Statistics& got, const EventCatalog& events);
std::vector<std::string> describe(const visit::Totals& got, const EventCatalog& events);
std::vector<std::string> describe(const visit::Io& got, const EventCatalog& events);

// "relation/normal/read".
std::string describe(waitlab_io_kind kind);

}  // namespace waitlab::sim
