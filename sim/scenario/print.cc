#include "sim/scenario/print.h"

#include <algorithm>

#include "hooks/trace/duration.h"
#include "sim/scenario/workload.h"

namespace waitlab::sim {
namespace {

std::string print_duration(Duration duration) {
  std::string text = format_duration_exact(duration.min_ns);
  if (duration.min_ns != duration.max_ns) text += ".." + format_duration_exact(duration.max_ns);
  if (duration.tail_ns == 0) return text;
  return (duration.max_ns == 0 ? "~" : text + "+~") + format_duration_exact(duration.tail_ns);
}

std::string print_io(waitlab_io_kind kind) {
  return std::string(kIoObjectNames.at(kind.object)) + '/' +
         std::string(kIoContextNames.at(kind.context)) + '/' +
         std::string(kIoOperationNames.at(kind.operation));
}

// Empty if the field is unset.
std::string print_field(const Scenario& scenario, std::string_view field, const Step& step) {
  if (field == "STAGE") return std::string(kStageNames.at(static_cast<size_t>(step.stage)));
  if (field == "EVENT") return step.event == 0 ? "" : scenario.events.label_of(step.event);
  if (field == "DURATION") return print_duration(step.duration);
  if (field == "TIMES" || field == "ROWS") return std::to_string(step.times);
  if (field == "COUNT" || (field == "KEYS" && step.option == 0)) return std::to_string(step.count);
  if (field == "KEYS") {
    return std::to_string(step.count) + ".." + std::to_string(step.count + step.option);
  }
  if (field == "COPIES") return std::to_string(step.count + 1);
  if (field == "BUFFERED") return std::to_string(step.count) + '%';
  if (field == "CACHED") return std::to_string(step.option) + '%';
  if (field == "STATEMENT") {
    return step.target == kNobody ? "" : scenario.statements[step.target].name;
  }
  if (field == "STATEMENTS") {
    std::string names;
    for (const uint32_t statement : step.statements) {
      names.append(names.empty() ? "" : " ").append(scenario.statements[statement].name);
    }
    return names;
  }
  if (field == "ACTOR") return scenario.actors[step.target].name;
  if (field == "KIND") return std::string(kStatementKindNames.at(step.option));
  if (field == "TYPE") return std::string(kBackendTypeNames.at(step.times));
  if (field == "IO") return print_io(io_kind(step.io));
  if (field == "PORTAL" || field == "TABLE") return step.portal;
  if (field == "NAME" || field == "SQLSTATE") return step.name;
  const Words choices = split(field, "|");
  return std::string(choices.size() == 1 ? field : choices.at(step.option));
}

std::string print_group(const Scenario& scenario, const Group& group, const Step& step) {
  std::string text;
  for (const std::string_view field : group.words) text += ' ' + print_field(scenario, field, step);
  return text;
}

std::string print_settings(const Scenario& scenario, const Settings& defaults) {
  const Settings& values = scenario.settings;
  std::string text;
  for (const Setting& setting : settings()) {
    const auto print = [&](const Settings& from) {
      if (setting.duration != nullptr) return print_duration(from.*setting.duration);
      if (setting.words.empty()) return std::to_string(from.*setting.number);
      return std::string(split(setting.words, "|").at(from.*setting.number));
    };
    if (print(values) != print(defaults)) {
      text += std::string(setting.name) + ' ' + print(values) + '\n';
    }
  }
  if (values.sample_by != defaults.sample_by) text += print_sample_by(scenario);
  if (values.untimed != defaults.untimed) text += print_untimed(scenario);
  if (values.first_position != defaults.first_position) {
    text += "first-position " + std::to_string(values.first_position) + '\n';
  }
  if (values.faults == 0) return text;
  text += "faults";
  for (uint32_t fault = 0; fault < kDecisionCount; ++fault) {
    if ((values.faults >> fault & 1) != 0) text.append(" ").append(kDecisionNames[fault]);
  }
  return text + '\n';
}

std::string print_schedule(const Scenario& scenario) {
  if (scenario.schedule.empty()) return "";
  std::string text = "schedule\n";
  for (const Deviation& line : scenario.schedule) {
    text.append("  ").append(kDecisionNames[static_cast<size_t>(line.decision)]);
    text += ' ' + scenario.slot_name(line.thread) + " at " + std::to_string(line.step);
    if (line.decision <= Decision::kResume) text += " for " + scenario.slot_name(line.value);
    if (line.decision == Decision::kStale) text += " by " + std::to_string(line.value);
    text += '\n';
  }
  return text;
}

void add_paragraph(std::string& text, const std::string& paragraph) {
  text += (text.empty() || paragraph.empty() ? "" : "\n") + paragraph;
}

// The settings, statements and actors in which `scenario` differs from `base`.
std::string print_definitions(const Scenario& scenario, const Scenario& base) {
  std::string text = print_settings(scenario, base.settings);
  const auto add_section = [&](const Step& header, Section section,
                               const std::vector<Step>& steps) {
    add_paragraph(text, print_step(scenario, Section::kTop, header) + '\n');
    for (const Step& step : steps) text += "  " + print_step(scenario, section, step) + '\n';
  };
  for (size_t i = kBuiltInStatementCount; i < scenario.statements.size(); ++i) {
    const Statement& statement = scenario.statements[i];
    if (i < base.statements.size() && statement == base.statements[i]) continue;
    add_section({.verb = Verb::kStatementHeader,
                 .times = statement.rows,
                 .option = static_cast<uint32_t>(statement.kind),
                 .target = statement.of,
                 .name = statement.name,
                 .portal = statement.table},
                Section::kStatement, statement.actions);
  }
  for (size_t i = 0; i < scenario.actors.size(); ++i) {
    const Actor& actor = scenario.actors[i];
    if (i < base.actors.size() && actor == base.actors[i]) continue;
    add_section({.verb = actor.is_client ? Verb::kClientHeader : Verb::kProcessHeader,
                 .times = actor.backend_type,
                 .count = actor.copies - 1,
                 .name = actor.name},
                actor.is_client ? Section::kClient : Section::kProcess, actor.steps);
  }
  return text;
}

}  // namespace

std::string print_step(const Scenario& scenario, Section section, const Step& step) {
  const Step blank;
  for (const Form& form : forms()) {
    if (form.section != section || form.verb != step.verb) continue;
    std::string text;
    bool complete = true;
    for (const Group& group : groups_of(form.pattern)) {
      const std::string words = print_group(scenario, group, step);
      if (!group.optional || words != print_group(scenario, group, blank)) text += words;
      complete = complete && (group.optional || words != " ");
    }
    if (complete) return text.substr(1);
  }
  return "";
}

std::string print_expectation(const Expectation& expectation) {
  if (expectation.kind != Expectation::Kind::kOrder) {
    const bool wrong = expectation.kind == Expectation::Kind::kWrong;
    return "expect " + expectation.of + (wrong ? " wrong " : " unknown ") +
           format_duration_exact(expectation.duration_ns) + '\n';
  }
  constexpr size_t kColumns = 100;
  std::string start = "expect order " + expectation.of;
  if (expectation.server_version != 0) start += " on " + std::to_string(expectation.server_version);
  std::string text;
  std::string line = start;
  for (const std::string_view word : split(expectation.order, " ")) {
    // A line that began with "on" would be read as naming a version.
    if (line != start && line.size() + word.size() >= kColumns && word.size() != 2) {
      text += line + '\n';
      line = start;
    }
    line.append(" ").append(word);
  }
  return text + line + '\n';
}

std::string print_scenario(const Scenario& scenario) {
  std::string text = print_definitions(scenario, Scenario());
  for (const Scenario& variant : scenario.variants) {
    add_paragraph(text, "variant " + variant.variant_name + '\n');
    text += print_definitions(variant, scenario);
  }
  add_paragraph(text, print_schedule(scenario));
  std::string expectations;
  for (const Expectation& expectation : scenario.expectations) {
    expectations += print_expectation(expectation);
  }
  add_paragraph(text, expectations);
  return text;
}

}  // namespace waitlab::sim
