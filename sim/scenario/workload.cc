#include "sim/scenario/workload.h"

#include <set>

#include "sim/scenario/line_reader.h"

namespace waitlab::sim {
namespace {

// Every copy of a client gets four steps for each.
constexpr uint64_t kRunsPerClientMax = 1000;

std::vector<ClientStep> spell_out_runs(const Scenario& workload, const Actor& actor) {
  using namespace message;
  const client::Pause round_trip = {workload.settings.round_trip};
  // The space keeps these names apart from any that a `parse` line can give.
  const auto name_of = [](const client::Run& it) { return "run " + std::to_string(it.statement); };
  std::vector<ClientStep> steps;
  std::set<uint32_t> prepared;
  const bool can_prepare = actor.backend_type != kWalsenderType;
  for (const ClientStep& step : actor.client_steps) {
    const auto* run = as<client::Run>(step);
    if (run == nullptr || !can_prepare || !prepared.insert(run->statement).second) continue;
    steps.emplace_back(Parse{name_of(*run), run->statement});
  }
  if (!steps.empty()) steps.insert(steps.end(), {Sync{}, round_trip});
  for (const ClientStep& step : actor.client_steps) {
    const auto* run = as<client::Run>(step);
    if (run == nullptr) steps.push_back(step);
    for (uint32_t i = 0; run != nullptr && i < run->times; ++i) {
      if (can_prepare) {
        steps.insert(steps.end(), {Bind{name_of(*run)}, Execute{}, Sync{}, round_trip});
      } else {
        steps.insert(steps.end(), {Query{{run->statement}}, round_trip});
      }
    }
  }
  // The last reply's round trip is the server's to add, since any lap has one.
  if (!steps.empty() && is<client::Run>(actor.client_steps.back())) steps.pop_back();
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
                : scenario.events.code_of(event_label(word)));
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
                                                    : event_word(scenario.events.label_of(event)));
  }
  return text + '\n';
}

const char* workload_objection(const Actor& actor) {
  uint64_t run_count = 0;
  uint64_t repeat_count = 0;
  for (const ClientStep& step : actor.client_steps) {
    if (const auto* run = as<client::Run>(step)) run_count += run->times;
    if (is<client::Repeat>(step)) ++repeat_count;
  }
  if (repeat_count > 1) return "a client has only one repeat";
  return run_count > kRunsPerClientMax ? "over the limit of 1,000 runs in a client's lines"
                                       : nullptr;
}

Scenario unfold(const Scenario& workload) {
  Scenario unfolded = workload;
  unfolded.variants.clear();
  unfolded.actors.clear();
  for (const Actor& client : workload.actors) {
    Actor copy = {.backend_type = client.backend_type,
                  .client_steps = spell_out_runs(workload, client),
                  .copy_of = static_cast<uint32_t>(unfolded.actors.size())};
    for (uint32_t number = 1; number <= client.copies; ++number) {
      copy.name = client.copies == 1 ? client.name : client.name + ' ' + std::to_string(number);
      unfolded.actors.push_back(copy);
    }
  }
  return unfolded;
}

}  // namespace waitlab::sim
