#include <absl/time/clock.h>

#include "cli/failures.h"
#include "report/campaign_reports.h"
#include "sim/scenario/parse.h"
#include "sim/search/reproduce.h"
#include "sim/search/shrink.h"

namespace waitlab::cli {
namespace {

struct ShrinkFlags {
  std::string path;
  std::string focus;
  std::string time = "60s";
  std::string out = "-";
  std::string format;
  HostFlags host;
};

// The attribution target also cuts the trace, which a scenario cannot say. Its detail does.
std::optional<sim::Failure> shrink_attribution_input(sim::Choices choices, sim::Host& host) {
  const sim::AttributionCase drawn(choices);
  const sim::HuntResult found =
      sim::hunt({.first = 1, .last = 1}, host, sim::exact_rule(), [&](uint64_t) {
        return sim::Exchange{drawn.exchange, drawn.cut_seed};
      });
  if (found.kinds.empty()) return std::nullopt;
  const auto& [mistake, count, example] = found.kinds[0];
  return sim::Failure{{mistake.name, mistake.summary}, example};
}

std::optional<sim::Scenario> as_scenario(const std::string& contents, const std::string& name) try {
  sim::Scenario scenario = sim::parse_scenario(contents, name);
  if (const std::string why = sim::obstacle_to_search(scenario); !why.empty())
    throw InputError(name, 0, why);
  return scenario;
} catch (const InputError&) {
  if (name.ends_with(".scn")) throw;
  return std::nullopt;
}

std::optional<sim::Failure> shrink_contents(const std::string& contents, const std::string& name,
                                            const std::string& focus, sim::Host& host,
                                            absl::Duration time) {
  std::optional<sim::Failure> failure;
  if (const std::optional<sim::Scenario> scenario = as_scenario(contents, name)) {
    failure = sim::reproduce({.host = &host, .scenario = &*scenario}, {.count = 2000});
  }
  // A few bytes of a fuzzer's can happen to be a scenario, such as an empty one.
  const auto may_be_from = [&](const std::string& target) {
    return !failure && !name.ends_with(".scn") && (focus.empty() || focus == target);
  };
  const std::vector<uint8_t> bytes(contents.begin(), contents.end());
  for (const std::string& target : kFocusNames) {
    if (!may_be_from(target)) continue;
    failure = sim::reproduce_trial(
        sim::Choices(bytes),
        {.host = &host, .focus = named<sim::Focus>(kFocusNames, target), .schedules_max = 1});
  }
  if (may_be_from("attribution")) return shrink_attribution_input(sim::Choices(bytes), host);
  if (!failure) return failure;
  sim::catch_interrupts();
  const absl::Time deadline = absl::Now() + time;
  failure =
      sim::shrink_failure(*failure, host, {.shrinking_time = time, .show_progress = show_progress});
  clear_progress();
  if (sim::is_interrupted() || absl::Now() >= deadline) {
    std::cerr << "waitlab: shrinking was cut short; this is the smallest failure so far\n";
  }
  return failure;
}

ExitStatus shrink_file(const ShrinkFlags& flags) {
  if (flags.out.empty()) throw InputError("--out needs a file's name, or -");
  const std::unique_ptr<sim::Host> host = flags.host.make_host();
  const std::string name = input_name(flags.path);
  const auto failure = shrink_contents(read_file(flags.path, sim::kScenarioBytesMax), name,
                                       flags.focus, *host, duration_flag("--time", flags.time));
  clear_progress();
  if (!failure)
    throw InputError(name, 0,
                     "it violates no property, so there is nothing to shrink; is --subject right?");
  const report::ShrinkReport found = {failure->violation,
                                      failure_text(*failure, flags.host, *host)};
  if (flags.format == "text" || flags.out != "-") write_file(flags.out, found.scenario);
  if (flags.format == "json") print_json(found, std::cout);
  return ExitStatus::kSuccess;
}

}  // namespace

Action shrink_command(CLI::App& app) {
  app.description("Turn a failing scenario or a fuzzer's crash file into a short scenario");
  app.footer(
      "waitlab shrink big-failure.scn > small.scn\n"
      "waitlab shrink crash-5f3a --subject ./my_recorder.so --out failure.scn");
  const auto flags = std::make_shared<ShrinkFlags>();
  std::vector<std::string> targets = kFocusNames;
  targets.emplace_back("attribution");
  app.add_option("FILE", flags->path, "A scenario, or a fuzzer's input; - is standard input")
      ->required();
  app.add_option("--focus", flags->focus, "The fuzz target that wrote it (default: try each)")
      ->transform(one_of(targets));
  app.add_option("--time", flags->time, "Then settle for the smallest failure so far")
      ->type_name("30s");
  app.add_option("--out", flags->out, "Write the scenario here")->type_name("OUT.scn");
  add_format(app, flags->format);
  flags->host.declare(app);
  return [flags] { return shrink_file(*flags); };
}

}  // namespace waitlab::cli
