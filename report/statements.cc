#include "report/statements.h"

#include "report/json.h"
#include "report/text.h"

namespace waitlab::report {
namespace {

constexpr size_t kWaitsPerStatementMax = 12;

// `cells` describe the statement, and go on its first row only.
void add_wait_rows(Table& table, const StatementProfile& profile, Cells cells,
                   const NameTable& names) {
  const size_t statement_columns = cells.size();
  const uint64_t runs = profile.execution_count;
  if (profile.waits.empty()) table.add_row(cells);
  for (const WaitSum& sum : first_items(profile.waits, kWaitsPerStatementMax)) {
    cells.insert(cells.end(), {names[sum.name].label(), format_count(sum.calls),
                               runs == 0 ? "" : format_ratio(sum.calls, runs, 2),
                               format_duration(sum.total_ns / static_cast<int64_t>(sum.calls)),
                               format_duration(sum.total_ns)});
    table.add_row(std::exchange(cells, Cells(statement_columns)));
  }
  if (profile.waits.size() <= kWaitsPerStatementMax) return;
  cells.push_back("and " + count_of(profile.waits.size() - kWaitsPerStatementMax, "shorter event"));
  table.add_row(cells);
}

}  // namespace

std::string Captions::backend(int32_t pid) const {
  const auto found = backends.find(pid);
  return found != backends.end() ? found->second : "pid " + std::to_string(pid);
}

std::string Captions::statement(Bucket bucket, std::optional<int64_t> query_id) const {
  if (bucket != Bucket::kStatement && !query_id) return std::string(bucket_name(bucket));
  if (!query_id) return "query id lost";
  const auto found = statements.find(*query_id);
  return found != statements.end() ? found->second : "query " + std::to_string(*query_id);
}

void print_statements(std::span<const StatementProfile> profiles, AttributionRule rule,
                      const NameTable& names, const Captions& captions, size_t limit,
                      std::ostream& out) {
  const bool is_exact = rule == AttributionRule::kExact;
  Table table("lrrrlrrrr",
              {"statement", "runs", is_exact ? "elapsed" : "", is_exact ? "uncovered" : "", "wait",
               "calls", "per run", "mean", "total"});
  size_t statement_count = 0;
  bool shows_failure = false;
  for (const StatementProfile& profile : profiles) {
    const bool is_statement = profile.bucket == Bucket::kStatement;
    if (is_statement && ++statement_count > limit) continue;
    shows_failure = shows_failure || profile.failed;
    const Cells cells = {
        captions.statement(profile.bucket, profile.query_id) + (profile.failed ? " (failed)" : ""),
        is_statement ? format_count(profile.execution_count) : "",
        is_statement && is_exact ? format_duration(profile.elapsed_ns) : "",
        is_statement && is_exact ? format_duration(profile.uncovered_ns) : ""};
    add_wait_rows(table, profile, cells, names);
  }
  if (table.empty()) return;

  out << "\nWaits by statement, under the " << attribution_rule_name(rule) << " rule\n";
  table.print(out, "  ");
  if (statement_count > limit) {
    out << "  Not shown: " << count_of(statement_count - limit, "statement")
        << " that waited less; --format json has all.\n";
  }
  const auto has_id = [](const StatementProfile& it) { return it.query_id.value_or(0) != 0; };
  const auto has_id_0 = [](const StatementProfile& it) { return it.query_id == 0; };
  if (std::ranges::any_of(profiles, has_id_0) && std::ranges::none_of(profiles, has_id)) {
    out << "  Every query id is 0, so all statements are one row. Set compute_query_id = on.\n";
  }
  if (shows_failure) out << "  Failed runs were cancelled or ended in another error.\n";
  if (is_exact) {
    out << "  Uncovered time is not CPU time: it includes the run queue and untimed waits.\n";
  }
}

Json statement_json(const StatementProfile& profile, AttributionRule rule, const NameTable& names,
                    const Captions& captions, size_t wait_limit) {
  Json statement = {{"name", captions.statement(profile.bucket, profile.query_id)},
                    {"query_id", query_id_json(profile.query_id)},
                    {"failed", profile.failed},
                    {"executions", profile.execution_count},
                    {"wait_ns", profile.wait_ns}};
  if (rule == AttributionRule::kExact && profile.bucket == Bucket::kStatement) {
    statement["elapsed_ns"] = profile.elapsed_ns;
    statement["uncovered_ns"] = profile.uncovered_ns;
  }
  statement["waits"] = json_list(first_items(profile.waits, wait_limit), [&](const WaitSum& sum) {
    return Json{
        {"wait", names[sum.name].label()}, {"calls", sum.calls}, {"total_ns", sum.total_ns}};
  });
  return statement;
}

std::string describe_size(const TraceSize& size) {
  return count_of(size.backend_count, "backend") + ", " + count_of(size.record_count, "record");
}

}  // namespace waitlab::report
