#include "sim/live/host.h"

#include <absl/strings/str_cat.h>

#include <bit>

#include "sim/live/chronicle.h"
#include "sim/live/generate.h"
#include "sim/scenario/parse.h"

namespace waitlab::sim::live {
namespace {

// Scenarios that differ by a client or two then share a server. The rest stay idle.
constexpr uint32_t kUsualConnectionCount = 4;
// So a process that sleeps wakes among the others' steps, and no two timestamps are equal.
constexpr int64_t kStepNs = 1000;

void refuse_what_is_only_modelled(const Scenario& scenario) {
  if (scenario.is_workload()) throw InputError("a real server cannot play a workload");
  if (scenario.actors.size() > kClientsMax) {
    throw InputError(absl::StrCat("a real server plays at most ", kClientsMax, " clients"));
  }
  for (const Actor& actor : scenario.actors) {
    if (!actor.is_client) {
      throw InputError("a real server plays clients, but " + in_quotes(actor.name) +
                       " is a process");
    }
  }
  for (FaultId fault = 0; fault < kFaults.size(); ++fault) {
    if ((scenario.settings.faults >> fault & 1) == 0 ||
        std::ranges::count(kLiveFaultIds, fault) != 0)
      continue;
    throw InputError("only the model has the fault " + in_quotes(kFaults[fault].name));
  }
}

// How many steps a statement takes depends on the extension, so PCT tries a wide range.
void guess_length(const Scenario& scenario, Plan& plan) {
  size_t statement_count = 1;
  for (const Actor& actor : scenario.actors) statement_count += actor.client_steps.size();
  plan.expected_step_count = static_cast<uint32_t>(statement_count) * (8U << plan.choices.below(8));
}

std::vector<uint32_t> features_of(const CodeCoverage& coverage) {
  constexpr size_t kGroup = sizeof(uint64_t);
  std::vector<uint32_t> features;
  for (uint32_t first = 0; first < CodeCoverage::kEdgeCount; first += kGroup) {
    uint64_t any = 0;
    std::memcpy(&any, &coverage.edge_counts[first], kGroup);
    for (uint32_t edge = first; any != 0; ++edge, any >>= 8) {
      const uint32_t count = coverage.edge_counts[edge];
      if (count != 0)
        features.push_back(edge * kFeaturesPerEdge + static_cast<uint32_t>(std::bit_width(count)) -
                           1);
    }
  }
  return features;
}

}  // namespace

LiveHost::LiveHost(LiveOptions options)
    : options_(std::move(options)),
      rig_(build_extension(options_.build), options_.debugs),
      narrator_(rig_.extension()) {
  for (const std::string& setting : options_.settings) ServerSetting::parse(setting);
}

const Surface& LiveHost::surface() const {
  if (surface_) return *surface_;
  const Preparation plain = preparation_for(Scenario());
  return surface_.emplace(
      Surface::discover([&](const std::string& sql) { return rig_.query(plain, sql); }));
}

Scenario LiveHost::generate(Choices& choices, Focus /*focus*/) const {
  if (!chosen_.empty()) return choices.one_of(chosen_);
  Scenario scenario =
      parse_scenario(generate_scenario_text(surface(), choices), "a generated scenario");
  scenario.settings.server_version = modelled_version();
  std::vector<std::string>& settings = scenario.server_settings;
  settings = surface().search_settings;
  settings.insert(settings.end(), options_.settings.begin(), options_.settings.end());
  return scenario;
}

Preparation LiveHost::preparation_for(const Scenario& scenario) const {
  Preparation preparation = {.setup = scenario.setup,
                             .connected_count = scenario.actors.size() <= kUsualConnectionCount
                                                    ? kUsualConnectionCount
                                                    : kClientsMax};
  for (const std::vector<std::string>* settings : {&scenario.server_settings, &options_.settings}) {
    for (const std::string& text : *settings) {
      const ServerSetting setting = ServerSetting::parse(text);
      std::erase(preparation.settings, setting);
      preparation.settings.push_back(setting);
    }
  }
  if (needs_staging(scenario)) prepare_for_staging(preparation);
  return preparation;
}

uint32_t LiveHost::modelled_version() const {
  return std::min(extension().server.major, Settings().server_version);
}

StagingOptions LiveHost::staging_options(const Scenario& scenario) {
  StagingOptions staging;
  const Preparation preparation = preparation_for(scenario);
  staging.find_oids(rig_, preparation);
  const Rows capture =
      rig_.query(preparation, "SELECT name FROM pg_settings WHERE name LIKE '%.capture'");
  if (!capture.empty()) staging.capture_setting = capture[0].at(0);
  return staging;
}

const AnnotatedScript& LiveHost::staged_script(const Scenario& scenario) {
  if (last_staged_ == scenario) return staging_.script;
  if (!options_.model) throw InputError("it takes the model to play stated statements");
  for (const Actor& actor : scenario.actors) {
    for (const ClientStep& step : actor.client_steps) {
      if (!is<client::Sql, client::Prepared, client::HangUp, client::Reconnect>(step)) continue;
      throw InputError(
          "stated statements cannot be mixed with sql, prepared, hang-up or reconnect");
    }
  }
  Scenario for_this_server = scenario;
  for_this_server.settings.server_version = modelled_version();
  const Rehearsal model(std::move(for_this_server), *options_.model);
  if (const std::string why = obstacle_to_staging(model); !why.empty()) {
    throw OverLimit("a real server cannot play it: " + why);
  }
  StagingOptions staging = staging_options(scenario);
  staging.wants_true_events = true;
  staging_ = stage_scenario(model, staging);
  staging_.script.add_checks(scenario.checks);
  last_staged_ = scenario;
  return staging_.script;
}

RunOptions LiveHost::options_for(const Scenario& scenario, const PlayOptions& options) const {
  RunOptions run = {.has_weak_memory = scenario.settings.weak_memory != 0,
                    .keeps_steps = options.keep_account,
                    // A stated wait lasts exactly as long as it says.
                    .tick_ns = needs_staging(scenario) ? 0 : kStepNs,
                    .step_count_max = options_.step_count_max,
                    .stopping_kinds = options_.debugs ? UINT32_MAX : 0};
  for (size_t kind = 0; kind < kLiveFaultCount; ++kind) {
    if ((scenario.settings.faults >> kLiveFaultIds[kind] & 1) != 0)
      run.faults[kind] = kLiveFaultIds[kind];
  }
  return run;
}

Run LiveHost::play(const Scenario& scenario, const PlayOptions& options) {
  refuse_what_is_only_modelled(scenario);
  const AnnotatedScript script =
      needs_staging(scenario) ? staged_script(scenario)
                              : sql_script(scenario, options.seed.value_or(scenario.settings.seed));

  const ThreadMap threads(scenario);
  Plan plan = options.plan != nullptr ? *options.plan : Plan{.schedule = scenario.schedule};
  plan.schedule = threads.in_threads(std::move(plan.schedule));
  if (plan.strategy == Plan::Strategy::kPct && !plan.is_step_count_measured)
    guess_length(scenario, plan);
  RunOptions run_options = options_for(scenario, options);
  // Only the runs of one plan count, so that a seed does not depend on the seeds before it.
  if (!plan.is_step_count_measured) conflicts_ = {};
  const bool is_sampled =
      plan.strategy == Plan::Strategy::kRandom || plan.strategy == Plan::Strategy::kPct;
  if (is_sampled && plan.is_step_count_measured && plan.choices.chance(3, 4)) {
    run_options.ambush = conflicts_.draw_ambush(plan.choices);
  }
  const Playback playback = rig_.play(preparation_for(scenario), script.script, run_options, plan);
  if (options.plan != nullptr) {
    options.plan->choices = plan.choices;
    options.plan->expected_step_count = static_cast<uint32_t>(playback.step_count + 1);
    options.plan->is_step_count_measured = true;
    options.plan->path = std::move(plan.path);
  }

  Run run = chronicle(
      {scenario, script, playback, rig_.earlier_waits(), narrator_, options.keep_account});
  run.features = features_of(rig_.server().coverage());
  // Each kind of conflict counts as one more edge, numbered after the real ones.
  for (const uint32_t kind : conflicts_.learn(playback.touches)) {
    run.features.push_back((uint32_t{CodeCoverage::kEdgeCount} + (kind >> 8)) * kFeaturesPerEdge);
  }
  run.could_load_stale = std::ranges::any_of(playback.touches, &MadeTouch::could_be_stale);
  if (options.on_deviation) std::ranges::for_each(run.schedule, options.on_deviation);
  if (options_.debugs && playback.ending == Ending::kStopped) run_debugger();
  return run;
}

void LiveHost::run_debugger() const {
  const pid_t process = rig_.server().last_real_pid();
  run_on_terminal(
      {{"gdb", "-quiet", "-directory", extension().sources, "-iex", "set print symbol-loading off",
        "-iex", absl::StrCat("set solib-search-path /proc/", process, "/cwd/../../.."), "-ex",
        "backtrace", "-pid", absl::StrCat(process)}});
}

std::vector<FileCoverage> LiveHost::coverage() const {
  return line_coverage(extension(), rig_.reached_code());
}

}  // namespace waitlab::sim::live
