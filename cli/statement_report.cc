#include "cli/statement_report.h"

#include <ostream>

#include "absl/strings/str_format.h"
#include "cli/table.h"
#include "hooks/trace/duration.h"

namespace waitlab::cli {
namespace {

constexpr size_t kWaitsPerStatementMax = 12;

std::vector<std::string> statement_cells(const StatementProfile& profile, AttributionRule rule,
                                         const Captions& captions) {
  const bool is_statement = profile.bucket == Bucket::kStatement;
  std::vector<std::string> cells = {
      captions.statement(profile.bucket, profile.query_id) + (profile.failed ? " (failed)" : ""),
      is_statement ? format_count(profile.execution_count) : ""};
  if (rule == AttributionRule::kExact) {
    cells.push_back(is_statement ? format_duration(profile.elapsed_ns) : "");
    cells.push_back(is_statement ? format_duration(profile.uncovered_ns) : "");
  }
  return cells;
}

void add_statement_rows(Table& table, const StatementProfile& profile,
                        std::vector<std::string> cells, const NameTable& names) {
  const size_t statement_columns = cells.size();
  if (profile.waits.empty()) table.add_row(cells);
  for (size_t index = 0; index < profile.waits.size(); ++index) {
    if (index == kWaitsPerStatementMax) {
      cells.push_back("and " + count_of(profile.waits.size() - index, "shorter event"));
      table.add_row(cells);
      return;
    }
    const WaitSum& sum = profile.waits[index];
    const double per_execution =
        static_cast<double>(sum.calls) /
        static_cast<double>(std::max<uint64_t>(profile.execution_count, 1));
    cells.insert(cells.end(),
                 {names[sum.name].label(), format_count(sum.calls),
                  profile.execution_count == 0 ? "" : absl::StrFormat("%.2f", per_execution),
                  format_duration(sum.total_ns / static_cast<int64_t>(sum.calls)),
                  format_duration(sum.total_ns)});
    table.add_row(cells);
    cells.assign(statement_columns, "");
  }
}

}  // namespace

std::string Captions::backend(int32_t pid) const {
  const auto found = backends.find(pid);
  return found != backends.end() ? found->second : "pid " + std::to_string(pid);
}

std::string Captions::statement(Bucket bucket, std::optional<int64_t> query_id) const {
  if (bucket != Bucket::kStatement) return std::string(bucket_name(bucket));
  if (!query_id) return "query id lost";
  const auto found = statements.find(*query_id);
  return found != statements.end() ? found->second : "query " + std::to_string(*query_id);
}

void print_statement_profiles(std::span<const StatementProfile> profiles, AttributionRule rule,
                              const NameTable& names, const Captions& captions, size_t limit,
                              std::ostream& out) {
  std::vector<Table::Column> columns = {{"statement"}, {"runs", Align::kRight}};
  if (rule == AttributionRule::kExact) {
    columns.insert(columns.end(), {{"elapsed", Align::kRight}, {"uncovered", Align::kRight}});
  }
  columns.insert(columns.end(), {{"wait"},
                                 {"calls", Align::kRight},
                                 {"per run", Align::kRight},
                                 {"mean", Align::kRight},
                                 {"total", Align::kRight}});
  Table table(columns);
  size_t statement_count = 0;
  bool shows_failure = false;
  for (const StatementProfile& profile : profiles) {
    if (profile.bucket == Bucket::kStatement && ++statement_count > limit) continue;
    shows_failure = shows_failure || profile.failed;
    add_statement_rows(table, profile, statement_cells(profile, rule, captions), names);
  }
  if (table.empty()) return;

  out << "\nWaits by statement, under the " << attribution_rule_name(rule) << " rule\n";
  table.print(out, "  ");
  if (statement_count > limit) {
    out << "  Not shown: " << count_of(statement_count - limit, "statement")
        << " that waited less; --format json has all.\n";
  }
  if (shows_failure) out << "  Failed runs were cancelled or ended in another error.\n";
  if (rule == AttributionRule::kExact) {
    out << "  Uncovered time is not CPU time: it includes the run queue and untimed waits.\n";
  }
}

std::string describe_trace_size(const Trace& trace) {
  uint64_t record_count = 0;
  for (const BackendTrace& backend : trace.backends) record_count += backend.rows.size();
  return count_of(trace.backends.size(), "backend") + ", " + count_of(record_count, "record");
}

}  // namespace waitlab::cli
