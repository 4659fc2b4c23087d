// Turns a run's account into steps for a person, each with the variable that it touches.
#pragma once

#include "report/run_report.h"
#include "sim/engine/account.h"

namespace waitlab::report {

// Where an access does not carry its variable's name, that is read from its source line. The file
// is looked for as it stands, and then under each of `source_folders`.
std::vector<RunReport::Step> steps_of(const sim::Scenario& scenario,
                                      const std::vector<sim::AccountLine>& account,
                                      const std::vector<std::string>& source_folders);

// The variable that a line of C or C++ hands to the test-bed for an operation of this kind, or "".
std::string variable_in(std::string_view line, sim::Operation::Kind kind);

// "append at ring.c:52" for each frame, down to where the simulator called the subject.
std::vector<std::string> describe_stack(std::span<void* const> frames);

}  // namespace waitlab::report
