// What `run` finds in a short scenario.
#pragma once

#include "report/recording.h"
#include "sim/check/property.h"

namespace waitlab::report {

using sim::Violation;

struct RunReport {
  struct Message {
    int64_t time_ns = 0;
    std::string text;  // Behind > if the client sent it, and behind < if the server did.
  };
  struct Process {
    std::string name;
    int32_t pid = 0;
    std::vector<Message> messages;
  };
  // A shared access, or a remark between them.
  struct Step {
    std::string who;
    uint32_t number = 0;  // 0 for a remark.
    std::string what;
    std::string source_line;
    bool is_stale = false;        // A load that did not read the newest store.
    std::optional<size_t> store;  // The index of the step that it read, unless no step stored that.
  };
  struct UnmetExpectation {
    std::string expected;
    std::string found;
  };

  Recording recording;
  std::vector<Process> processes;
  std::vector<Step> steps;       // Only if they were asked for.
  std::vector<RuleScore> rules;  // Empty if the run cannot be judged.
  size_t met_count = 0;
  std::vector<UnmetExpectation> unmet;
  std::optional<std::string> updated_text;  // The scenario, if its expectations were rewritten.
  sim::Findings findings;
  uint64_t digest = 0;
  std::string notice;  // About a saved failure that this run is not the replay of.
};

// A run that crashed or hung, and so has no other report.
struct DeathReport {
  Violation violation;
  std::vector<RunReport::Step> last_steps;
  std::vector<std::string> stack;
  std::string notice;
};

// Each backend's timeline has at most `line_limit` lines, besides those that a rule got wrong.
void print_text(const RunReport& report, size_t line_limit, std::ostream& out);
void print_json(const RunReport& report, std::ostream& out);

void print_text(const Violation& violation, std::ostream& out);
void print_text(const DeathReport& report, std::ostream& out);
void print_json(const DeathReport& report, std::ostream& out);

// How many properties hold, and which could not be checked.
void print_text(const sim::Findings& findings, std::ostream& out);
nlohmann::ordered_json properties_json(const sim::Findings& findings);

nlohmann::ordered_json violation_json(const Violation& violation);
nlohmann::ordered_json rules_json(const std::vector<RuleScore>& rules);

}  // namespace waitlab::report
