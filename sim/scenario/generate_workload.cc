#include "sim/scenario/generate.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

// Nothing, the least that there is, or about as long as a lap takes.
Duration any_period(Choices& choices) {
  return Duration::of(choices.one_of(std::array{0, 100'000, 1'000'000, 20'000'000}));
}

void draw_machine(Choices& choices, Settings& settings) {
  settings.run_for = Duration::of(choices.one_of(std::array{30'000'000, 1, 120'000'000}));
  settings.seed = choices.below(1000);
  settings.synchronous_commit = choices.below(2);
  settings.sample_every = any_period(choices);
  settings.poll_every = any_period(choices);
  settings.sample_by = choices.below(1 << kSampleKeyNames.size());
  settings.disk_channels = choices.one_of(std::array{8U, 1U, 256U});
  settings.disk_rivals = choices.one_of(std::array{0U, 1U, 9U});
  if (choices.chance(1, 4)) settings.cpu_quota = any_period(choices);
  if (choices.chance(1, 4)) {
    settings.disk_stall = any_period(choices);
    settings.disk_stall_every = any_period(choices);
  }
  if (choices.chance(1, 4)) settings.untimed = {event_code("Lock", "relation") | kAnyEvent};
}

// What the client did once it now does over and over, or else it runs statements in its laps.
void make_it_loop(Choices& choices, const Scenario& scenario, Actor& client) {
  std::vector<ClientStep>& steps = client.client_steps;
  client.copies = choices.between(1, 3);
  const auto last = static_cast<uint32_t>(scenario.statements.size() - 1);
  if (choices.chance(1, 2)) {
    std::erase_if(steps, [](const ClientStep& it) { return !is<client::LockTimeout>(it); });
    do {
      const uint32_t first = choices.chance(1, 4) ? 0 : kBuiltInStatementCount;
      steps.emplace_back(client::Run{choices.between(first, last), choices.between(1, 2)});
    } while (steps.size() < 4 && choices.chance(1, 2));
  }
  const int64_t period_ns = any_period(choices).min_ns;
  const client::Repeat repeat = {choices.chance(1, 2) ? Duration{.tail_ns = period_ns}
                                                      : Duration::of(period_ns)};
  steps.insert(steps.begin(), repeat);
}

}  // namespace

Scenario generate_workload(Choices& choices) {
  Scenario scenario = generate_server_side(choices);
  draw_machine(choices, scenario.settings);
  for (Actor& client : scenario.actors) make_it_loop(choices, scenario, client);
  forget_unused_event_name(scenario);
  return scenario;
}

}  // namespace waitlab::sim
