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

// The stager sleeps for whole microseconds, and at least one.
int64_t as_slept(int64_t duration_ns) { return std::max<int64_t>(duration_ns / 1000, 1) * 1000; }

// The server's settings count whole milliseconds.
Duration as_timeout(Duration duration) {
  return Duration::of((duration.min_ns + 999'999) / 1'000'000 * 1'000'000);
}

void fix_duration(ClientStep& step) {
  using namespace client;
  const StepFields its = fields_of(step);
  if (is<Series>(step)) {
    for (int64_t& length : *its.lengths) length = length < 0 ? length : as_slept(length);
  } else if (is<Pause, Split>(step)) {
    *its.duration =
        Duration::of(its.duration->min_ns != 0 ? as_slept(its.duration->min_ns) : kRoundTripNs);
  } else if (its.duration != nullptr) {
    *its.duration = is<CatchUp>(step) ? Duration::of(as_slept(its.duration->min_ns))
                                      : as_timeout(*its.duration);
  }
}

// With every pause that the model would otherwise add, and each split next to its message.
std::vector<ClientStep> timed_steps(const Actor& actor, uint32_t index) {
  using namespace client;
  const Pause round_trip = {Duration::of(kRoundTripNs)};
  // Another session brings an interrupt about, so no other client may be due at just that time.
  const Pause before_interrupt = {Duration::of(kRoundTripNs + 3'000 + 4'000 * int64_t{index})};
  // Time passes only once nobody can run, so all are connected before any begins.
  std::vector<ClientStep> steps = {round_trip};
  int64_t split_ns = 0;
  for (ClientStep& step : spelt_out(actor)) {
    fix_duration(step);
    if (const auto* split = as<Split>(step)) {
      split_ns += split->duration.min_ns;
    } else if (is<Notify, CatchUp, Terminate>(step)) {
      steps.insert(steps.end(), {before_interrupt, step, round_trip});
    } else {
      if (is<Message>(step) && split_ns != 0)
        steps.emplace_back(Split{Duration::of(std::exchange(split_ns, 0))});
      steps.push_back(step);
    }
  }
  // Replies that nothing has flushed would be lost with the connection.
  steps.insert(steps.end(), {round_trip, message::Flush{}, round_trip});
  return steps;
}

Scenario made_plain(Scenario scenario) {
  for (Statement& statement : scenario.statements) {
    for (Action& action : statement.actions) {
      action.deed = stated(action.deed, scenario.settings);
      Duration* duration = fields_of(action.deed).duration;
      if (duration != nullptr && !is<action::LockRow>(action.deed))
        *duration = Duration::of(as_slept(duration->min_ns));
    }
  }
  for (uint32_t index = 0; index < scenario.actors.size(); ++index) {
    Actor& actor = scenario.actors[index];
    if (actor.is_client) actor.client_steps = timed_steps(actor, index);
  }
  scenario.settings.deadlock_timeout = as_timeout(scenario.settings.deadlock_timeout);
  scenario.settings.wal_write = scenario.settings.wal_sync = {};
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
      run(model.play(scenario, {.keep_notes = true, .is_work_instant = true})),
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

std::vector<stager::LastRow> Rehearsal::last_stored_rows() const {
  const auto has_send_line = [](const Statement& it) {
    return std::ranges::count(it.actions, Stage::kSend, &Action::stage) != 0;
  };
  std::vector<stager::LastRow> rows;
  if (std::ranges::none_of(scenario.statements, has_send_line)) return rows;
  std::vector<uint32_t> reply_counts(scenario.slot_count());
  std::vector<uint32_t> frame_counts(scenario.slot_count());
  std::vector<std::optional<size_t>> open_batches(scenario.slot_count());
  run.history.each<Call>([&](const Call& made) {
    const auto* seen = as<call::Observe>(made.what);
    if (seen == nullptr) return;
    const waitlab_signal& signal = seen->signal;
    if (signal.kind == WAITLAB_ENTER) ++frame_counts[made.slot];
    if (signal.kind == WAITLAB_LEAVE || signal.kind == WAITLAB_UNWIND) --frame_counts[made.slot];
    if (signal.kind != WAITLAB_REPLY) return;
    const stager::LastRow row = {made.slot, ++reply_counts[made.slot]};
    std::optional<size_t>& batch = open_batches[made.slot];
    if (signal.reply != 'D' || frame_counts[made.slot] != 0) return batch.reset();
    if (!batch) batch = rows.size(), rows.emplace_back();
    rows[*batch] = row;
  });
  return rows;
}

}  // namespace waitlab::sim::live
