// What `replay` finds: the records that the rings hold after a trace was fed through them.
#pragma once

#include "hooks/trace/trace.h"

namespace waitlab::report {

struct ReplayReport {
  Trace given;
  Trace held;  // Of the same backends.
};

void print_text(const ReplayReport& report, std::ostream& out);
void print_json(const ReplayReport& report, std::ostream& out);

}  // namespace waitlab::report
