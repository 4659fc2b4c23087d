#include "sim/scenario/print.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "hooks/trace/duration.h"
#include "sim/scenario/schedule_lines.h"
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

void print_length(std::string* out, int64_t length) {
  *out += length >= 0    ? format_duration_exact(length)
          : length == -1 ? "-"
                         : absl::StrCat("-*", -length);
}

std::string print_text(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\n", "\n  | "}});
}

std::string print_texts(const char* start, const std::vector<std::string>& texts) {
  std::string lines;
  for (const std::string& text : texts) absl::StrAppend(&lines, start, print_text(text), "\n");
  return lines;
}

struct Printed {
  std::string text;
  bool is_default;  // An optional group of such fields is left out.
};

Printed print_field(const Scenario& scenario, std::string_view field, const StepFields& of) {
  const auto number = [](uint32_t value, uint32_t usual, const char* unit = "") {
    return Printed{std::to_string(value) + unit, value == usual};
  };
  const auto word = [](std::string_view text) { return Printed{std::string(text), text.empty()}; };
  const auto statement = [&](uint32_t it) {
    return it == kNobody ? "" : scenario.statements[it].name;
  };
  if (field == "EVENT")
    return word(*of.event == 0 ? "" : event_word(scenario.events.label_of(*of.event)));
  if (field == "DURATION") return {print_duration(*of.duration), of.duration->is_zero()};
  if (field == "TIMES") return number(*of.times, 1);
  if (field == "ROWS") return number(*of.rows, 1);
  if (field == "COUNT") return number(*of.count, 0);
  if (field == "COPIES") return number(*of.copies, 1);
  if (field == "LEAP") return {std::to_string(*of.leap_ns), *of.leap_ns == 0};
  if (field == "KEYS" && of.keys->first == of.keys->last) return number(of.keys->first, 0);
  if (field == "KEYS") return word(absl::StrCat(of.keys->first, "..", of.keys->last));
  if (field == "BUFFERED") return number(*of.buffered, 0, "%");
  if (field == "CACHED") return number(*of.cached, 0, "%");
  if (field == "STATEMENT") return word(statement(*of.statement));
  if (field == "STATEMENTS") {
    return word(absl::StrJoin(*of.statements, " ",
                              [&](std::string* out, uint32_t it) { *out += statement(it); }));
  }
  if (field == "ACTOR") return word(scenario.actors[*of.actor].name);
  if (field == "KIND") return word(kStatementKindNames.at(*of.kind));
  if (field == "TYPE") return {std::string(kBackendTypeNames.at(*of.type)), *of.type == 1};
  if (field == "IO") return word(print_io(io_kind(*of.io)));
  if (field == "NAME") return word(*of.name);
  if (field == "PORTAL") return word(*of.portal);
  if (field == "TABLE") return word(*of.table);
  if (field == "SQLSTATE") return word(*of.sqlstate);
  if (field == "TEXT") return word(print_text(*of.text));
  if (field == "SERIES") return word(*of.series);
  if (field == "LENGTHS") return word(absl::StrJoin(*of.lengths, " ", print_length));
  if (field == "LABEL") return word(*of.label);
  if (field == "ID") return word(*of.id ? std::to_string(**of.id) : "");
  const Words choices = split(field, "|");
  if (choices.size() == 1) return {std::string(field), true};
  return {std::string(choices.at(*of.choice)), *of.choice == 0};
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
  for (uint32_t fault = 0; fault < kFaults.size(); ++fault) {
    if ((values.faults >> fault & 1) != 0) text.append(" ").append(kFaults[fault].name);
  }
  return text + '\n';
}

std::string print_schedule(const Scenario& scenario) {
  return scenario.schedule.empty() ? "" : "schedule\n" + print_schedule_lines(scenario);
}

void add_paragraph(std::string& text, const std::string& paragraph) {
  text += (text.empty() || paragraph.empty() ? "" : "\n") + paragraph;
}

// The settings, statements and actors in which `scenario` differs from `base`.
std::string print_definitions(const Scenario& scenario, const Scenario& base) {
  std::string text = print_settings(scenario, base.settings);
  text += print_texts("setting ", scenario.server_settings);
  if (!scenario.setup.empty())
    add_paragraph(text, "setup\n" + print_texts("  sql ", scenario.setup));
  const auto add_header = [&](const auto& it) {
    add_paragraph(text, print_step(scenario, it) + '\n');
  };
  const auto add_line = [&](const auto& step, std::string_view stage = "") {
    text.append("  ").append(stage).append(stage.empty() ? "" : " ");
    text += print_step(scenario, step) + '\n';
  };
  for (size_t i = kBuiltInStatementCount; i < scenario.statements.size(); ++i) {
    const Statement& it = scenario.statements[i];
    if (i < base.statements.size() && it == base.statements[i]) continue;
    add_header(header::Statement{it.name, static_cast<uint32_t>(it.kind), it.of, it.table, it.rows,
                                 it.label, it.query_id});
    for (const Action& action : it.actions) {
      add_line(action.deed, kStageNames.at(static_cast<size_t>(action.stage)));
    }
  }
  for (size_t i = 0; i < scenario.actors.size(); ++i) {
    const Actor& it = scenario.actors[i];
    if (i < base.actors.size() && it == base.actors[i]) continue;
    add_header(it.is_client ? Header(header::Client{it.name, it.backend_type, it.copies})
                            : header::Process{it.name, it.backend_type});
    size_t loop_depth = 0;
    for (const ClientStep& step : it.client_steps) {
      if (is<client::End>(step) && loop_depth != 0) --loop_depth;
      text.append(2 * loop_depth, ' ');
      add_line(step);
      if (is<client::Loop>(step)) ++loop_depth;
    }
    for (const ProcessStep& step : it.process_steps) add_line(step);
  }
  return text;
}

}  // namespace

std::string print_fields(const Scenario& scenario, const StepFields& step) {
  std::string text;
  for (const Group& group : groups_of(step.form)) {
    std::string words;
    bool is_needed = !group.optional;
    for (const std::string_view field : group.words) {
      const Printed printed = print_field(scenario, field, step);
      words += ' ' + printed.text;
      is_needed = is_needed || !printed.is_default;
    }
    if (is_needed) text += words;
  }
  return text.substr(1);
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
  add_paragraph(text, print_texts("check ", scenario.checks));
  add_paragraph(text, print_schedule(scenario));
  std::string expectations;
  for (const Expectation& expectation : scenario.expectations) {
    expectations += print_expectation(expectation);
  }
  add_paragraph(text, expectations);
  return text;
}

}  // namespace waitlab::sim
