#include "fuzz/whole_run.h"

#include <cstdio>
#include <cstdlib>

#include "fuzz/harness.h"
#include "hooks/trace/input_error.h"
#include "sim/campaign/trial.h"
#include "sim/subject/loader.h"

namespace waitlab::fuzz {
namespace {

const waitlab_subject& linked_subject() {
  try {
    return sim::load_subject("");
  } catch (const InputError& error) {
    // No input is to blame.
    std::fprintf(stderr, "%s\n", error.what());
    std::_Exit(2);
  }
}

}  // namespace

void check_whole_run(sim::Choices choices, sim::Focus focus) {
  static const waitlab_subject& subject = linked_subject();
  const sim::Trial trial = sim::run_trial(choices, sim::fuzzing_options(subject, focus));
  sim::Findings findings = {.probes = trial.probes};
  if (trial.failure) findings.violation = trial.failure->violation;
  report(findings);
}

}  // namespace waitlab::fuzz
