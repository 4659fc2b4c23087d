// Writes traces as CSV with the reference patch's columns.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "hooks/trace/trace.h"

namespace waitlab {

// A trace with scopes gets two more columns, scope and link.
void write_trace_csv(const Trace& trace, std::ostream& out);

// "wait_event_type,wait_event" for each NameId, ready to go in a CSV row.
std::vector<std::string> csv_names(const NameTable& names);

// Writes and clears `buffer` once it is worth a system call.
void write_when_full(std::string& buffer, std::ostream& out);

}  // namespace waitlab
