#include "sim/scenario/workload.h"

#include <set>

#include "sim/scenario/line_reader.h"

namespace waitlab::sim {
namespace {

// Every copy of a client gets four steps for each.
constexpr uint64_t kRunsPerClientMax = 1000;

std::vector<Step> spell_out_runs(const Scenario& workload, const Actor& client) {
  const Step round_trip = {.verb = Verb::kPause, .duration = workload.settings.round_trip};
  // The space keeps these names apart from any that a `parse` line can give.
  const auto name_of = [](const Step& run) { return "run " + std::to_string(run.target); };
  std::vector<Step> steps;
  std::set<uint32_t> prepared;
  for (const Step& step : client.steps) {
    if (step.verb != Verb::kRun || !prepared.insert(step.target).second) continue;
    steps.push_back({.verb = Verb::kParse, .target = step.target, .name = name_of(step)});
  }
  if (!steps.empty()) steps.insert(steps.end(), {{.verb = Verb::kSync}, round_trip});
  for (const Step& step : client.steps) {
    if (step.verb != Verb::kRun) steps.push_back(step);
    for (uint32_t i = 0; step.verb == Verb::kRun && i < step.times; ++i) {
      steps.insert(steps.end(), {{.verb = Verb::kBind, .name = name_of(step)},
                                 {.verb = Verb::kExecute},
                                 {.verb = Verb::kSync},
                                 round_trip});
    }
  }
  // The last reply's round trip is the server's to add, since any lap has one.
  if (!client.steps.empty() && client.steps.back().verb == Verb::kRun) steps.pop_back();
  return steps;
}

}  // namespace

void read_sample_by(const Words& words, Scenario& scenario) {
  scenario.settings.sample_by = 0;
  for (const std::string_view word : std::span(words).subspan(1)) {
    scenario.settings.sample_by |= 1U << read_choice(word, kSampleKeyNames, "grouping");
  }
}

void read_untimed(const Words& words, Scenario& scenario) {
  scenario.settings.untimed.clear();
  for (const std::string_view word : std::span(words).subspan(1)) {
    const bool is_type = word.find(':') == std::string_view::npos;
    scenario.settings.untimed.push_back(
        is_type ? scenario.events.code_of(std::string(word) + ":0") | kAnyEvent
                : scenario.events.code_of(word));
  }
}

std::string print_sample_by(const Scenario& scenario) {
  std::string text = "sample-by";
  for (size_t key = 0; key < kSampleKeyNames.size(); ++key) {
    if ((scenario.settings.sample_by >> key & 1) != 0)
      text.append(" ").append(kSampleKeyNames[key]);
  }
  return text + '\n';
}

std::string print_untimed(const Scenario& scenario) {
  std::string text = "untimed";
  for (const uint32_t event : scenario.settings.untimed) {
    text += ' ' + ((event & kAnyEvent) == kAnyEvent ? scenario.events.name_of(event).type
                                                    : scenario.events.label_of(event));
  }
  return text + '\n';
}

const char* workload_objection(const Actor& client, const Step& step) {
  uint64_t count = step.times;
  for (const Step& earlier : client.steps) count += earlier.verb == step.verb ? earlier.times : 0;
  if (step.verb == Verb::kRepeat) return count > 1 ? "a client has only one repeat" : nullptr;
  return count > kRunsPerClientMax ? "over the limit of 1,000 runs in a client's lines" : nullptr;
}

Scenario unfold(const Scenario& workload) {
  Scenario unfolded = workload;
  unfolded.variants.clear();
  unfolded.actors.clear();
  for (const Actor& client : workload.actors) {
    Actor copy = {.backend_type = client.backend_type,
                  .steps = spell_out_runs(workload, client),
                  .copy_of = static_cast<uint32_t>(unfolded.actors.size())};
    for (uint32_t number = 1; number <= client.copies; ++number) {
      copy.name = client.copies == 1 ? client.name : client.name + ' ' + std::to_string(number);
      unfolded.actors.push_back(copy);
    }
  }
  return unfolded;
}

}  // namespace waitlab::sim
