#include "hooks/trace/event_classes.h"
#include "sim/live/staging/staging.h"
#include "sim/scenario/client_lines.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim::live {
namespace {

// The stager has no pages to read or to cut off.
Deed stated(const Deed& deed, const Settings& settings) {
  if (const auto* read = as<action::Read>(deed)) {
    return action::Wait{event_code("IO", "DataFileRead"), settings.disk_read, read->times};
  }
  const auto* truncation = as<action::Truncate>(deed);
  return truncation != nullptr ? action::Cpu{truncation->duration} : deed;
}

Scenario made_plain(Scenario scenario) {
  // The server and the model must wait for equally long.
  const auto fix = [](auto& step) {
    if (Duration* duration = fields_of(step).duration) *duration = Duration::of(duration->min_ns);
  };
  for (Statement& statement : scenario.statements) {
    for (Action& action : statement.actions) {
      action.deed = stated(action.deed, scenario.settings);
      fix(action.deed);
    }
  }
  for (Actor& actor : scenario.actors) {
    actor.client_steps = spelt_out(actor);
    std::ranges::for_each(actor.client_steps, fix);
    // Replies that nothing has flushed would be lost with the connection.
    if (!actor.is_client) continue;
    actor.client_steps.insert(actor.client_steps.end(), {client::Pause{}, message::Flush{}});
  }
  scenario.settings.ring_records = Settings().ring_records;
  scenario.settings.spans_as_patch = 0;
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
