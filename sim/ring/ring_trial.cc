#include "sim/ring/ring_trial.h"

#include "hooks/trace/event_classes.h"
#include "sim/engine/strategies.h"

namespace waitlab::sim {

Findings run_ring_trial(Choices choices) {
  constexpr uint32_t kStepsPerRecord = 16;  // To write it and to read it.
  Choices schedule = choices.split();
  const RingWorkload workload = generate_ring_workload(choices);
  RingRunner runner(workload);
  if (schedule.chance(1, 2)) {
    PctStrategy strategy(schedule, kStepsPerRecord * workload.append_count);
    return runner.run(strategy);
  }
  RandomStrategy strategy(schedule);
  return runner.run(strategy);
}

Scenario ring_trial_scenario(Choices choices) {
  const RingWorkload workload = generate_ring_workload(choices);
  Scenario scenario;
  scenario.settings.ring_records = workload.capacity;
  scenario.settings.first_position = workload.first_position;
  const Step waits = {.verb = Verb::kWait,
                      .event = event_code("IO", "DataFileRead"),
                      .duration = Duration::of(1'000'000),
                      .times = workload.prefill_count + workload.append_count};
  const Step poll = {.verb = Verb::kPoll, .count = workload.read_limit, .target = 0};
  scenario.actors = {
      {.name = "writer", .is_client = false, .steps = {waits, {.verb = Verb::kFlushWaits}}},
      {.name = "reader", .is_client = false, .steps = std::vector(workload.read_count, poll)}};
  return scenario;
}

}  // namespace waitlab::sim
