// Scenario to text that parses back to the same scenario.
#pragma once

#include <string>

#include "sim/scenario/grammar.h"

namespace waitlab::sim {

std::string print_scenario(const Scenario& scenario);

// One line, without indentation or a newline.
std::string print_fields(const Scenario& scenario, const StepFields& step);
template <typename Step>
std::string print_step(const Scenario& scenario, const Step& step) {
  return print_fields(scenario, fields_of(step));
}
// One line or more, each with its newline.
std::string print_expectation(const Expectation& expectation);

}  // namespace waitlab::sim
