#include "report/campaign_reports.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <map>

#include "report/json.h"
#include "report/text.h"
#include "sim/scenario/print.h"

namespace waitlab::report {
namespace {

using Status = ConformResult::Status;

const char* status_name(Status status) {
  return std::array{"matched", "mismatched", "skipped"}.at(static_cast<size_t>(status));
}

Json search_failure_json(const SearchFailure& failure) {
  Json entry = {{"seed", failure.seed}, {"replay", failure.replay_command}};
  entry.update(violation_json(failure.violation));
  if (!failure.scenario.empty()) entry["scenario"] = failure.scenario;
  if (!failure.file.empty()) entry["file"] = failure.file;
  return entry;
}

Json mistake_json(const sim::MistakeClass& kind) {
  return {{"name", kind.mistake.name},
          {"known", kind.mistake.known.empty() ? Json() : Json(kind.mistake.known)},
          {"summary", kind.mistake.summary},
          {"exchanges", kind.exchange_count},
          {"scenario", sim::print_mistake(kind)}};
}

Json score_json(const sim::RuleScore& score) {
  return {{"waits", score.wait_count},
          {"wrong_waits", score.wrong_count},
          {"wrong_ns", score.wrong_ns},
          {"unknown_ns", score.unknown_ns},
          {"by_client",
           {{"waits", score.by_client.wait_count}, {"wrong_waits", score.by_client.wrong_count}}}};
}

size_t slowed_count(const ConformReport& report) {
  return std::ranges::count_if(report.results, [](const ConformResult& it) {
    return it.status == Status::kMatched && it.attempt_count > 1;
  });
}

// The most common first.
std::vector<std::pair<std::string, size_t>> skips_by_reason(const ConformReport& report) {
  std::map<std::string, size_t> counts;
  for (const ConformResult& it : report.results) {
    if (it.status == Status::kSkipped) ++counts[it.detail];
  }
  std::vector<std::pair<std::string, size_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& it) { return it.second; });
  return sorted;
}

Json result_json(const ConformResult& it) {
  Json entry = {
      {"name", it.name}, {"status", status_name(it.status)}, {"attempts", it.attempt_count}};
  if (it.status != Status::kMatched) return entry;
  entry["rules"] = {{"reference", score_json(it.reference)}, {"exact", score_json(it.exact)}};
  return entry;
}

void print_coverage(const std::vector<sim::live::FileCoverage>& files, bool lists_lines,
                    std::ostream& out) {
  size_t line_count = 0;
  size_t unreached_count = 0;
  for (const sim::live::FileCoverage& file : files) {
    line_count += file.line_count;
    unreached_count += file.unreached.size();
  }
  out << line_count - unreached_count << " of " << count_of(line_count, "line") << " reached"
      << (lists_lines && unreached_count != 0 ? "; not:\n" : "\n");
  for (const sim::live::FileCoverage& file : files) {
    if (!lists_lines || file.unreached.empty()) continue;
    out << "  " << printable(file.file) << ": " << file.unreached_ranges() << '\n';
  }
}

Json coverage_json(const sim::live::FileCoverage& file) {
  return {{"file", file.file}, {"lines", file.line_count}, {"unreached", file.unreached}};
}

}  // namespace

void print_text(const SearchFailure& failure, std::ostream& out) {
  print_text(failure.violation, out);
  out << std::endl;
  if (failure.file.empty()) return;
  for (const absl::string_view line : absl::StrSplit(failure.scenario, '\n')) {
    if (!absl::StartsWith(line, "#")) out << indented(std::string(line), "    ");
  }
  out << "\nsee it step by step with: " << printable(failure.run_command) << '\n' << std::endl;
}

const char* ExploreReport::shortfall() const {
  if (!failures.empty()) return nullptr;
  if (tally.has_abandoned_run) return "a run had still not ended, and may have hung";
  if (is_exhaustive && tally.exhausted_count + tally.over_limit_count < tally.seed_count) {
    return "the exhaustive search was cut short";
  }
  return tally.schedule_count == 0 ? "no run was checked" : nullptr;
}

void print_text(const ExploreReport& report, std::ostream& out) {
  const sim::ExploreTally& tally = report.tally;
  for (size_t i = 0; i < report.failures.size(); ++i) {
    if (tally.seeds_by_failure[i] == 1) continue;
    out << count_of(tally.seeds_by_failure[i], "seed") << " failed as seed "
        << report.failures[i].seed << " did, in " << report.failures[i].violation.property << '\n';
  }
  if (report.shortfall() != nullptr) out << "INCOMPLETE: " << report.shortfall() << '\n';
  out << count_of(tally.seed_count, "run");
  if (tally.seed_count != 0) {
    out << " (seeds " << report.first_seed << ".." << report.first_seed + tally.seed_count - 1
        << ")";
  }
  out << ", " << count_of(tally.schedule_count, "schedule") << ", "
      << count_of(report.failures.size(), "failure")
      << (report.interrupted ? ", interrupted\n" : "\n");
  if (report.is_exhaustive) {
    out << count_of(tally.exhausted_count, "scenario") << " exhausted within the bounds\n";
  }
  if (tally.over_limit_count != 0)
    out << count_of(tally.over_limit_count, "run") << " over a limit, and not checked\n";
  Cells unchecked;
  for (size_t i = 0; i < tally.verdicts.size(); ++i) {
    if (tally.verdicts[i].held + tally.verdicts[i].violated == 0)
      unchecked.push_back(sim::properties()[i].name);
  }
  out << tally.verdicts.size() - unchecked.size() << " of " << tally.verdicts.size()
      << " properties checked";
  if (!unchecked.empty() && report.failures.empty())
    out << "; never " << absl::StrJoin(unchecked, ", ");
  for (size_t i = 0; i < tally.verdicts.size(); ++i) {
    if (tally.verdicts[i].violated == 0) continue;
    out << "; " << sim::properties()[i].name << " violated "
        << count_of(tally.verdicts[i].violated, "time");
  }
  out << '\n';
  if (report.coverage) {
    print_coverage(*report.coverage, /*lists_lines=*/report.failures.empty(), out);
    out << "digest " << format_digest(tally.digest) << '\n';
    return;
  }
  Cells missed;
  for (size_t probe = 0; probe < tally.probes.size(); ++probe) {
    if (tally.probes[probe] == 0) missed.emplace_back(sim::kProbeNames[probe]);
  }
  out << tally.probes.size() - missed.size() << " of " << tally.probes.size() << " probes reached";
  if (report.can_reach_all_probes && report.failures.empty() && !missed.empty()) {
    out << "; not " << absl::StrJoin(missed, ", ");
  }
  out << "\ndigest " << format_digest(tally.digest) << '\n';
}

Json verdict_counts_json(const std::vector<sim::VerdictCounts>& verdicts) {
  Json properties;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    const sim::VerdictCounts& it = verdicts[i];
    properties[sim::properties()[i].name] = {
        {"held", it.held}, {"violated", it.violated}, {"unchecked", it.unchecked}};
  }
  return properties;
}

void print_json(const ExploreReport& report, std::ostream& out) {
  Json probes;
  for (size_t probe = 0; probe < sim::kProbeNames.size(); ++probe) {
    probes[std::string(sim::kProbeNames[probe])] = report.tally.probes[probe];
  }
  Json failures = json_list(report.failures, search_failure_json);
  for (size_t i = 0; i < failures.size(); ++i)
    failures[i]["seeds"] = report.tally.seeds_by_failure[i];
  Json document = {{"runs", report.tally.seed_count},
                   {"schedules", report.tally.schedule_count},
                   {"exhausted", report.tally.exhausted_count},
                   {"interrupted", report.interrupted},
                   {"failures", failures},
                   {"over_limit", report.tally.over_limit_count},
                   {"properties", verdict_counts_json(report.tally.verdicts)},
                   {"probes", probes},
                   {"digest", format_digest(report.tally.digest)}};
  if (report.shortfall() != nullptr) document["incomplete"] = report.shortfall();
  if (report.coverage) document["coverage"] = json_list(*report.coverage, coverage_json);
  print_document(document, out);
}

void print_json(const ShrinkReport& report, std::ostream& out) {
  Json document = violation_json(report.violation);
  document["scenario"] = report.scenario;
  print_document(document, out);
}

void print_text(const HuntReport& report, std::ostream& out) {
  size_t new_count = 0;
  for (const auto& [mistake, exchange_count, example] : report.kinds) {
    new_count += mistake.known.empty() ? 1 : 0;
    out << mistake.name << " (" << (mistake.known.empty() ? "new" : mistake.known) << "), in "
        << count_of(exchange_count, "exchange") << "\n  " << mistake.summary << "\n\n"
        << indented(sim::print_scenario(example), "    ") << '\n';
  }
  out << count_of(report.kinds.size(), "kind") << " of mistake, " << new_count << " new, in "
      << count_of(report.exchange_count, "exchange") << " with "
      << count_of(report.wait_count, "wait") << ": " << format_duration(report.wrong_ns)
      << " wrong, " << format_duration(report.unknown_ns) << " unattributed"
      << (report.interrupted ? ", interrupted\n" : "\n");
  if (report.over_limit_count != 0)
    out << count_of(report.over_limit_count, "exchange") << " over a limit, and not judged\n";
}

void print_json(const HuntReport& report, std::ostream& out) {
  print_document({{"exchanges", report.exchange_count},
                  {"waits", report.wait_count},
                  {"wrong_ns", report.wrong_ns},
                  {"unknown_ns", report.unknown_ns},
                  {"over_limit", report.over_limit_count},
                  {"interrupted", report.interrupted},
                  {"classes", json_list(report.kinds, mistake_json)}},
                 out);
}

size_t ConformReport::count(Status status) const {
  return std::ranges::count(results, status, &ConformResult::status);
}

uint64_t ConformReport::exact_wrong_count() const {
  uint64_t sum = 0;
  for (const ConformResult& result : results) sum += wrong_wait_count(result.exact);
  return sum;
}

void print_text(const ConformResult& result, std::ostream& out) {
  out << absl::StreamFormat("%-10s  %s", status_name(result.status), result.name);
  for (const auto& [rule, score] :
       {std::pair("reference", result.reference), std::pair("exact", result.exact)}) {
    if (wrong_wait_count(score) == 0) continue;
    out << "; the " << rule << " rule is wrong about "
        << (score.wrong_count != 0 ? format_duration(score.wrong_ns)
                                   : count_of(score.by_client.wrong_count, "wait"));
  }
  if (result.status == Status::kSkipped) out << ": " << result.detail;
  if (result.status == Status::kMismatched) {
    const std::string text =
        '\n' + result.detail + (result.is_generated ? '\n' + result.scenario : "");
    out << absl::StrReplaceAll(text, {{"\n", "\n    "}});
  }
  out << std::endl;
}

void print_text(const ConformReport& report, std::ostream& out) {
  const size_t matched_count = report.count(Status::kMatched);
  out << "\nPostgreSQL " << report.server_version << ", "
      << count_of(report.results.size(), "scenario") << ": " << matched_count << " matched";
  if (slowed_count(report) != 0) out << " (" << slowed_count(report) << " only in slow motion)";
  out << ", " << report.count(Status::kMismatched) << " mismatched, "
      << report.count(Status::kSkipped) << " skipped.\n";
  for (const auto& [reason, count] : skips_by_reason(report)) {
    out << absl::StreamFormat("%6d skipped: %s\n", count, printable(reason));
  }
  if (matched_count == 0) return;
  out << "The exact rule is wrong about " << count_of(report.exact_wrong_count(), "wait") << ".\n";
}

void print_json(const ConformReport& report, std::ostream& out) {
  Json skipped = Json::array();
  Json mismatches = Json::array();
  for (const ConformResult& it : report.results) {
    if (it.status == Status::kSkipped)
      skipped.push_back({{"name", it.name}, {"reason", it.detail}});
    if (it.status != Status::kMismatched) continue;
    mismatches.push_back({{"name", it.name}, {"diff", it.detail}, {"scenario", it.scenario}});
  }
  print_document({{"server", report.server_version},
                  {"scenarios", report.results.size()},
                  {"matched", report.count(Status::kMatched)},
                  {"matched_in_slow_motion", slowed_count(report)},
                  {"exact_wrong_waits", report.exact_wrong_count()},
                  {"skipped", skipped},
                  {"mismatches", mismatches},
                  {"results", json_list(report.results, result_json)}},
                 out);
}

}  // namespace waitlab::report
