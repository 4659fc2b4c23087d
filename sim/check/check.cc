#include "sim/check/check.h"

#include <algorithm>

#include "sim/check/check_attribution.h"
#include "sim/check/checkers.h"

namespace waitlab::sim {

Findings check_run(const Scenario& scenario, const Run& run) {
  Findings findings;
  Evidence evidence = {scenario, run, {}};
  check_conduct(evidence, findings);
  // The run may have been cut short, which would make the rest complain of its own accord.
  if (findings.violation) return findings;

  evidence.slots.reserve(scenario.slot_count());
  for (uint32_t slot = 0; slot < scenario.slot_count(); ++slot) {
    evidence.slots.push_back(derive_truth(run, slot, findings));
  }
  check_rings(evidence, findings);
  check_statistics(evidence, findings);
  check_totals(evidence, findings);
  check_io(evidence, findings);
  const auto is_client = [](const Actor& actor) { return actor.is_client; };
  if (findings.violation || std::none_of(scenario.actors.begin(), scenario.actors.end(), is_client))
    return findings;

  const Judge judge(scenario, run);
  if (judge.can_judge()) check_attribution(run, judge, {}, findings);
  return findings;
}

}  // namespace waitlab::sim
