// The two step-by-step views of a run.
#include <absl/strings/str_format.h>

#include <algorithm>
#include <ostream>

#include "cli/run_report.h"
#include "cli/table.h"
#include "hooks/trace/duration.h"

namespace waitlab::cli {
namespace {

struct TimelineLine {
  int64_t time_ns;
  bool wrong;
  std::vector<std::string> cells;
};

const sim::Charge* charge_of(const sim::Verdict& verdict, size_t backend, size_t row) {
  const auto found = std::partition_point(
      verdict.charges.begin(), verdict.charges.end(),
      [&](const sim::Charge& it) { return std::tie(it.backend, it.row) < std::tie(backend, row); });
  const bool matches =
      found != verdict.charges.end() && found->backend == backend && found->row == row;
  return matches ? &*found : nullptr;
}

TimelineLine record_line(const RunReport& report, size_t backend, size_t index) {
  const Trace& trace = report.judge.trace();
  const Row& row = trace.backends[backend].rows[index];
  if (!row.is_wait()) {
    std::string text = "  " + trace.names[row.name].event;
    if (const std::string name = report.names.statement_with(row.value); !name.empty())
      text += ' ' + name;
    if (row.depth != 0) text += ", depth " + std::to_string(row.depth);
    return {row.timestamp_ns, false, {text}};
  }
  TimelineLine line = {row.timestamp_ns - row.value,
                       false,
                       {"  " + trace.names[row.name].label() + ' ' + format_duration(row.value)}};
  if (report.rules.empty() || report.judge.cause(backend, index) == nullptr) return line;
  line.cells.push_back(report.names.truth(report.judge.truth(backend, index)));
  for (const RunReport::RuleResult& rule : report.rules) {
    const sim::Charge* charge = charge_of(rule.verdict, backend, index);
    const bool wrong = charge != nullptr && charge->judgement == sim::Judgement::kWrong;
    line.wrong = line.wrong || wrong;
    line.cells.push_back(
        charge == nullptr ? "" : report.names.account(charge->account) + (wrong ? " WRONG" : ""));
  }
  return line;
}

std::vector<TimelineLine> lines_of(const RunReport& report, const sim::Life& life) {
  std::vector<TimelineLine> messages;
  for (const sim::Note& note : life.notes) {
    if (note.kind == sim::Note::Kind::kMessage)
      messages.push_back({note.time_ns, false, {"> " + note.text}});
    if (note.text.starts_with("<E:"))
      messages.push_back({note.time_ns, false, {"< error " + note.text.substr(3)}});
  }
  std::vector<TimelineLine> lines;
  auto message = messages.begin();
  const std::vector<BackendTrace>& backends = report.judge.trace().backends;
  for (size_t backend = 0; backend < backends.size(); ++backend) {
    if (backends[backend].pid != life.owner.pid) continue;
    for (size_t index = 0; index < backends[backend].rows.size(); ++index) {
      // The exact rule's markers only repeat the messages.
      if (backends[backend].rows[index].kind > RecordKind::kIdleInTransaction) continue;
      TimelineLine line = record_line(report, backend, index);
      for (; message != messages.end() && message->time_ns < line.time_ns; ++message)
        lines.push_back(*message);
      lines.push_back(std::move(line));
    }
  }
  lines.insert(lines.end(), message, messages.end());
  return lines;
}

}  // namespace

void print_timeline(const RunReport& report, size_t line_limit, std::ostream& out) {
  for (const sim::Life& life : report.run.history.lives) {
    const std::vector<TimelineLine> lines = lines_of(report, life);
    if (lines.empty()) continue;
    std::vector<Table::Column> columns = {{""}, {"ms", Align::kRight}, {"event"}};
    if (std::any_of(lines.begin(), lines.end(),
                    [](const auto& it) { return it.cells.size() > 1; })) {
      columns.push_back({"true owner"});
      for (const RunReport::RuleResult& rule : report.rules)
        columns.push_back({rule.name + " rule"});
    }
    Table table(columns);
    size_t hidden_count = 0;
    size_t wrong_shown_count = 0;
    for (size_t index = 0; index < lines.size(); ++index) {
      const TimelineLine& line = lines[index];
      // Past the limit, only what a rule got wrong is worth a line.
      if (index >= line_limit && !(line.wrong && wrong_shown_count++ < line_limit)) {
        ++hidden_count;
        continue;
      }
      std::vector<std::string> cells = {
          line.wrong ? "!" : " ", absl::StrFormat("%.3f", static_cast<double>(line.time_ns) / 1e6)};
      cells.insert(cells.end(), line.cells.begin(), line.cells.end());
      table.add_row(std::move(cells));
    }
    out << printable(report.scenario.slot_name(life.slot)) << " (pid " << life.owner.pid << ")\n";
    table.print(out);
    if (hidden_count != 0)
      out << "  " << count_of(hidden_count, "more line") << "; --lines 0 shows all\n";
    out << '\n';
  }
}

void print_account(const RunReport& report, std::ostream& out) {
  Table table({{"who"}, {"step", Align::kRight}, {"does"}, {"at"}});
  for (const sim::AccountLine& line : report.run.account) {
    const std::string who = report.scenario.slot_name(line.thread);
    if (line.step == 0) {
      table.add_row({who, "", line.what});
    } else {
      table.add_row({who, std::to_string(line.step), "  " + line.what,
                     line.site.line == 0 ? "" : line.site.text()});
    }
  }
  table.print(out);
  out << '\n';
}

}  // namespace waitlab::cli
