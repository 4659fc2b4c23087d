#include "sim/live/staging/staging.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim::live {
namespace {

Scenario made_plain(Scenario scenario) {
  // The server and the model must wait for equally long.
  const auto fix = [](auto& step) {
    if (Duration* duration = fields_of(step).duration) *duration = Duration::of(duration->min_ns);
  };
  for (Statement& statement : scenario.statements) {
    for (Action& action : statement.actions) fix(action.deed);
  }
  for (Actor& actor : scenario.actors) {
    std::ranges::for_each(actor.client_steps, fix);
    // Replies that nothing has flushed would be lost with the connection.
    if (!actor.is_client) continue;
    actor.client_steps.insert(actor.client_steps.end(), {client::Pause{}, message::Flush{}});
  }
  scenario.settings.ring_records = Settings().ring_records;
  scenario.settings.faults = 0;
  scenario.schedule.clear();
  scenario.server_settings.clear();
  scenario.setup.clear();
  scenario.checks.clear();
  return scenario;
}

}  // namespace

Rehearsal::Rehearsal(Scenario original, Host& model)
    : scenario(made_plain(std::move(original))),
      run(model.play(scenario, {.keep_notes = true})),
      lives(run.history.lives()) {}

bool Rehearsal::is_bound_in_failed_block(uint32_t statement) const {
  std::vector<Owner> requests;
  run.history.each<RequestBegun>([&](const RequestBegun& it) {
    if (it.statement == statement) requests.push_back(it.request);
  });
  bool is_bound = false;
  run.history.each<Call>([&](const Call& made) {
    const auto* seen = as<call::Observe>(made.what);
    is_bound |= seen != nullptr && seen->signal.reply == '2' &&
                made.transaction == WAITLAB_FAILED_TRANSACTION &&
                std::ranges::count(requests, made.label.owner) != 0;
  });
  return is_bound;
}

}  // namespace waitlab::sim::live
