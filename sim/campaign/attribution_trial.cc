#include "sim/campaign/attribution_trial.h"

#include "sim/check/check.h"
#include "sim/check/check_attribution.h"
#include "sim/scenario/generate.h"

namespace waitlab::sim {

AttributionCase draw_attribution_case(Choices choices) {
  const uint64_t cut_seed = choices.split().below(1 << 16);
  return {generate_exchange(choices), cut_seed};
}

Findings run_attribution_case(const AttributionCase& drawn, const waitlab_subject& subject) try {
  const Run run = simulate(drawn.exchange, {.subject = &subject});
  Findings findings = check_run(drawn.exchange, run);
  const Judge judge(drawn.exchange, run);
  if (findings.violation || !judge.can_judge()) return findings;
  Choices choices(drawn.cut_seed);
  check_attribution(run, judge, draw_cut(judge.trace(), choices), findings);
  return findings;
} catch (const RunTooLong&) {
  return {};
}

}  // namespace waitlab::sim
