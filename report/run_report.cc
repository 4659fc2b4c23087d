#include "report/run_report.h"

#include <absl/strings/str_join.h>

#include <map>

#include "report/json.h"
#include "report/text.h"

namespace waitlab::report {
namespace {

struct TimelineLine {
  int64_t time_ns = 0;
  Cells cells;  // The event and, for a wait that was judged, its owner in each lane.
  bool wrong = false;
};

bool is_judged(const Recording& recording, size_t backend, size_t row) {
  return !recording.lanes.empty() && recording.lanes[0].answers[backend][row].owner != 0;
}

TimelineLine record_line(const Recording& recording, size_t backend, size_t index) {
  const auto& [trace, explanation, captions, incident] = recording.explained;
  const Row& row = trace.backends[backend].rows[index];
  if (!row.is_wait()) {
    std::string text = "  " + trace.names[row.name].event;
    if (captions.statements.contains(row.value)) text += ' ' + captions.statements.at(row.value);
    if (row.depth != 0) text += ", depth " + std::to_string(row.depth);
    return {row.timestamp_ns, {text}};
  }
  TimelineLine line = {row.timestamp_ns - row.value,
                       {"  " + trace.names[row.name].label() + ' ' + format_duration(row.value)}};
  if (!is_judged(recording, backend, index)) return line;
  for (const OwnerLane& lane : recording.lanes) {
    const auto [owner, judgement] = lane.answers[backend][index];
    line.wrong = line.wrong || judgement == Judgement::kWrong;
    line.cells.push_back(recording.owners[owner] +
                         (judgement == Judgement::kWrong ? " WRONG" : ""));
  }
  return line;
}

std::vector<TimelineLine> lines_of(const Recording& recording, const RunReport::Process& process) {
  std::vector<TimelineLine> lines;
  auto message = process.messages.begin();
  const auto add_messages_before = [&](int64_t time_ns) {
    for (; message != process.messages.end() && message->time_ns < time_ns; ++message) {
      lines.push_back({message->time_ns, {message->text}});
    }
  };
  const std::vector<BackendTrace>& backends = recording.explained.trace.backends;
  for (size_t backend = 0; backend < backends.size(); ++backend) {
    if (backends[backend].pid != process.pid) continue;
    for (size_t index = 0; index < backends[backend].rows.size(); ++index) {
      // The exact rule's markers only repeat the messages.
      if (backends[backend].rows[index].kind > RecordKind::kIdleInTransaction) continue;
      TimelineLine line = record_line(recording, backend, index);
      add_messages_before(line.time_ns);
      lines.push_back(std::move(line));
    }
  }
  add_messages_before(INT64_MAX);
  return lines;
}

void print_timeline(const RunReport& report, const RunReport::Process& process, size_t line_limit,
                    std::ostream& out) {
  const std::vector<TimelineLine> lines = lines_of(report.recording, process);
  if (lines.empty()) return;
  Cells titles = {"", "ms", "event"};
  if (std::ranges::any_of(lines, [](const TimelineLine& it) { return it.cells.size() > 1; })) {
    titles.emplace_back("true owner");
    for (const RuleScore& rule : report.rules) titles.push_back(rule.name + " rule");
  }
  Table table("lr" + std::string(titles.size() - 2, 'l'), titles);
  size_t hidden_count = 0;
  size_t wrong_shown_count = 0;
  for (size_t index = 0; index < lines.size(); ++index) {
    const TimelineLine& line = lines[index];
    // Past the limit, only what a rule got wrong is worth a line.
    if (index >= line_limit && !(line.wrong && wrong_shown_count++ < line_limit)) {
      ++hidden_count;
      continue;
    }
    Cells cells = {line.wrong ? "!" : " ",
                   absl::StrFormat("%.3f", static_cast<double>(line.time_ns) / 1e6)};
    cells.insert(cells.end(), line.cells.begin(), line.cells.end());
    table.add_row(std::move(cells));
  }
  table.print(out << printable(process.name) << " (pid " << process.pid << ")\n");
  if (hidden_count != 0) {
    out << "  " << count_of(hidden_count, "more line") << "; --lines 0 shows all\n";
  }
  out << '\n';
}

// An extension's function has no answer for a wait that its own ring lacks.
int64_t unanswered_ns(const Recording& recording, const std::string& rule) {
  const auto lane = std::ranges::find(recording.lanes, rule, &OwnerLane::name);
  const std::vector<BackendTrace>& backends = recording.explained.trace.backends;
  int64_t total_ns = 0;
  for (size_t backend = 0; lane != recording.lanes.end() && backend < backends.size(); ++backend) {
    for (size_t row = 0; row < backends[backend].rows.size(); ++row) {
      if (is_judged(recording, backend, row) && lane->answers[backend][row].owner == 0)
        total_ns += backends[backend].rows[row].value;
    }
  }
  return total_ns;
}

void print_steps(const std::vector<RunReport::Step>& steps, std::ostream& out) {
  Table table("lrll", {"who", "step", "does", "at"});
  for (const RunReport::Step& it : steps) {
    table.add_row(it.number == 0
                      ? Cells{it.who, "", it.what}
                      : Cells{it.who, std::to_string(it.number), "  " + it.what, it.source_line});
  }
  table.print(out);
  out << '\n';
}

Json run_failures_json(const RunReport& report) {
  Json failures = Json::array();
  if (const auto violation = report.findings.failure()) failures += violation_json(*violation);
  for (const auto& [expected, found] : report.unmet) {
    failures += violation_json(
        {"expectation", absl::StrFormat("expected:\n%sfound:\n%s", expected, found)});
  }
  return failures;
}

Json wait_json(const Recording& recording, size_t backend, size_t index) {
  constexpr std::array kJudgements = {"right", "unknown", "wrong", "unjudged"};
  const Trace& trace = recording.explained.trace;
  const Row& row = trace.backends[backend].rows[index];
  Json wait = {{"pid", trace.backends[backend].pid},
               {"seq", row.seq},
               {"event", trace.names[row.name].label()},
               {"duration_ns", row.value},
               {"truth", recording.owners[recording.lanes[0].answers[backend][index].owner]}};
  for (const OwnerLane& lane : std::span(recording.lanes).subspan(1)) {
    const auto [owner, judgement] = lane.answers[backend][index];
    wait["rules"][lane.name] = {{"answer", recording.owners[owner]},
                                {"judgement", kJudgements[static_cast<size_t>(judgement)]}};
  }
  return wait;
}

}  // namespace

void print_text(const RunReport& report, size_t line_limit, std::ostream& out) {
  for (const RunReport::Process& it : report.processes) print_timeline(report, it, line_limit, out);
  if (!report.steps.empty()) print_steps(report.steps, out);
  for (const RuleScore& rule : report.rules) {
    const auto amount = [](int64_t ns) { return ns == 0 ? "nothing" : format_duration(ns); };
    out << rule.name << " rule: " << amount(rule.wrong_ns) << " charged to the wrong owner, "
        << amount(rule.unknown_ns) << " unattributed";
    if (const int64_t ns = unanswered_ns(report.recording, rule.name); ns != 0)
      out << ", " << amount(ns) << " not judged";
    out << '\n';
  }
  for (const auto& [expected, found] : report.unmet) {
    out << "FAILED: an expectation does not hold; --update rewrites it\n"
        << indented(expected, "  - ") << indented(found, "  + ");
  }
  if (report.met_count != 0) out << count_of(report.met_count, "expectation") << " met\n";
  out << indented(report.notice, "");
  for (const Violation& violation : report.findings.violations()) print_text(violation, out);
  print_text(report.findings, out);
  out << "digest " << format_digest(report.digest) << '\n';
}

void print_json(const RunReport& report, std::ostream& out) {
  Json waits = Json::array();
  const std::vector<BackendTrace>& backends = report.recording.explained.trace.backends;
  for (size_t backend = 0; backend < backends.size(); ++backend) {
    for (size_t row = 0; row < backends[backend].rows.size(); ++row) {
      if (is_judged(report.recording, backend, row))
        waits += wait_json(report.recording, backend, row);
    }
  }
  Json document = {{"digest", format_digest(report.digest)},
                   {"rules", rules_json(report.rules)},
                   {"failures", run_failures_json(report)},
                   {"properties", properties_json(report.findings)},
                   {"waits", std::move(waits)}};
  if (!report.notice.empty()) document["notice"] = report.notice;
  print_document(document, out);
}

void print_text(const Violation& violation, std::ostream& out) {
  out << "FAILED " << violation.property << ": " << printable(violation.detail) << '\n';
}

void print_text(const DeathReport& report, std::ostream& out) {
  if (!report.last_steps.empty()) print_steps(report.last_steps, out);
  out << indented(report.notice, "");
  print_text(report.violation, out);
  for (const std::string& frame : report.stack) out << "  in " << printable(frame) << '\n';
}

void print_json(const DeathReport& report, std::ostream& out) {
  Json failure = violation_json(report.violation);
  failure["stack"] = report.stack;
  Json document = {
      {"digest", nullptr}, {"rules", Json::object()}, {"failures", Json::array({failure})}};
  if (!report.notice.empty()) document["notice"] = report.notice;
  print_document(document, out);
}

void print_text(const sim::Findings& findings, std::ostream& out) {
  using enum sim::Verdict::Outcome;
  std::map<std::string, Cells> unchecked;  // By reason.
  for (size_t i = 0; i < findings.verdicts.size(); ++i) {
    const auto& [outcome, why] = findings.verdicts[i];
    if (outcome == kUnchecked) unchecked[why].push_back(sim::properties()[i].name);
  }
  for (const auto& [why, names] : unchecked) {
    const std::string which = names.size() > 4 ? std::to_string(names.size()) + " properties"
                                               : absl::StrJoin(names, ", ");
    out << "NOT CHECKED " << which << ": " << printable(why) << '\n';
  }
  const auto count = [&](auto outcome) {
    return std::ranges::count(findings.verdicts, outcome, &sim::Verdict::outcome);
  };
  out << count(kHeld) << " of " << findings.verdicts.size() << " properties held; "
      << count(kNothingToCheck) << " had nothing to check\n";
}

Json properties_json(const sim::Findings& findings) {
  Json all = Json::object();
  for (size_t i = 0; i < findings.verdicts.size(); ++i) {
    const sim::Verdict& it = findings.verdicts[i];
    all[sim::properties()[i].name] = {{"verdict", it.is_held()       ? "held"
                                                  : it.is_violated() ? "violated"
                                                                     : "unchecked"},
                                      {"detail", it.detail}};
  }
  return all;
}

Json violation_json(const Violation& violation) {
  return {{"invariant", violation.property}, {"detail", violation.detail}};
}

Json rules_json(const std::vector<RuleScore>& rules) {
  Json all = Json::object();
  for (const RuleScore& rule : rules) {
    all[rule.name] = {{"wrong_ns", rule.wrong_ns}, {"unknown_ns", rule.unknown_ns}};
  }
  return all;
}

}  // namespace waitlab::report
