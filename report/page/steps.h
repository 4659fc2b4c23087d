// A run's steps, for steps.js.
#pragma once

#include "report/run_report.h"

namespace waitlab::report {

// Of a long run, the last steps, and the last stale loads with their stores. The text of a source
// line is read from its file, if that can be found from the current folder.
nlohmann::ordered_json steps_json(const std::vector<RunReport::Step>& steps);

}  // namespace waitlab::report
