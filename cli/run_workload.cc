#include "cli/run_workload.h"

#include <sstream>

#include "cli/explain_report.h"
#include "cli/json.h"
#include "cli/trace_json.h"
#include "cli/variant_table.h"
#include "hooks/trace/duration.h"
#include "hooks/trace/input_error.h"
#include "sim/campaign/workload_run.h"
#include "sim/scenario/grammar.h"

namespace waitlab::cli {
namespace {

std::string name_of_variant(const sim::Scenario& variant) {
  return variant.variant_name.empty() ? std::string(sim::kBaselineName) : variant.variant_name;
}

// Nearest-rank percentiles, as in `explain`.
Json clients_json(std::vector<int64_t> latencies_ns, int64_t over_ns) {
  const size_t count = latencies_ns.size();
  const auto at_per_mille = [&](size_t per_mille) -> int64_t {
    if (count == 0) return 0;
    const auto nth = latencies_ns.begin() + static_cast<ptrdiff_t>((count * per_mille - 1) / 1000);
    std::nth_element(latencies_ns.begin(), nth, latencies_ns.end());
    return *nth;
  };
  __int128_t sum_ns = 0;
  for (const int64_t latency_ns : latencies_ns) sum_ns += latency_ns;
  return {{"requests", count},
          {"slow", std::ranges::count_if(latencies_ns, [&](int64_t ns) { return ns > over_ns; })},
          {"mean_ns", static_cast<int64_t>(count == 0 ? 0 : sum_ns / count)},
          {"p50_ns", at_per_mille(500)},
          {"p99_ns", at_per_mille(990)},
          {"p999_ns", at_per_mille(999)},
          {"max_ns", at_per_mille(1000)}};
}

Json sample_group_json(const sim::SampleGroup& group, uint32_t keys, const Captions& captions) {
  const auto is_by = [&](sim::SampleKey key) { return (keys >> static_cast<int>(key) & 1) != 0; };
  Json row = Json::object();
  if (is_by(sim::SampleKey::kType)) row["type"] = sim::kBackendTypeNames.at(group.backend_type);
  if (is_by(sim::SampleKey::kState)) row["state"] = group.state;
  if (is_by(sim::SampleKey::kTransaction)) row["transaction"] = group.in_transaction;
  if (is_by(sim::SampleKey::kQuery)) {
    row["query"] = group.in_query ? Json(captions.statement(Bucket::kStatement, group.query_id))
                                  : Json(nullptr);
  }
  return row;
}

// As is usual for a sampled profile, it leaves out ClientRead; the groups have that too.
Json sampler_json(const sim::WorkloadRun& run, const Captions& captions) {
  const sim::Settings& settings = run.scenario.settings;
  const auto label_of = [&](uint32_t event) {
    return event == 0 ? "CPU" : run.scenario.events.label_of(event);
  };
  std::vector<std::pair<sim::SampleGroup, uint64_t>> groups(run.kept.samples.counts.begin(),
                                                            run.kept.samples.counts.end());
  std::ranges::stable_sort(groups, std::greater(), [](const auto& it) { return it.second; });
  Json profile = Json::object();
  Json rows = Json::array();
  uint64_t busy_count = 0;
  for (const auto& [group, count] : groups) {
    const std::string label = label_of(group.event);
    Json row = sample_group_json(group, settings.sample_by, captions);
    row["wait"] = label;
    row["samples"] = count;
    if (settings.sample_by != 0) rows.push_back(std::move(row));
    if (group.event == WAITLAB_CLIENT_READ) continue;
    profile[label] = profile.value(label, uint64_t{0}) + count;
    busy_count += count;
  }
  Json waits = Json::object();
  for (const auto& [event, count] : run.kept.wait_counts) {
    const auto seen = run.kept.samples.distinct_waits.find(event);
    waits[label_of(event)] = {
        {"count", count},
        {"seen", seen == run.kept.samples.distinct_waits.end() ? 0 : seen->second}};
  }
  return {{"period_ns", settings.sample_every.min_ns},
          {"samples", busy_count},
          {"profile", std::move(profile)},
          {"waits", std::move(waits)},
          {"groups", std::move(rows)}};
}

Json failed_executions_json(const Explanation& explanation, const NameTable& names) {
  uint64_t count = 0;
  Json waits = Json::object();
  for (const StatementProfile& profile : explanation.statements) {
    if (!profile.failed) continue;
    count += profile.execution_count;
    for (const WaitSum& sum : profile.waits) {
      Json& wait = waits[names[sum.name].label()];
      if (wait.is_null()) wait = {{"calls", 0}, {"total_ns", 0}};
      wait = {{"calls", wait["calls"].get<uint64_t>() + sum.calls},
              {"total_ns", wait["total_ns"].get<int64_t>() + sum.total_ns}};
    }
  }
  return {{"executions", count}, {"waits", std::move(waits)}};
}

void write_workload_pictures(const sim::WorkloadRun& run, const RunReport& opening,
                             const Explanation& explanation, const WorkloadOptions& options) {
  std::string title = options.title + ", " + name_of_variant(run.scenario);
  const sim::Duration judged = run.opening_scenario.settings.run_for;
  if (judged != run.scenario.settings.run_for) {
    title += " (owners are judged for the first " + format_duration(judged.min_ns) + ")";
  }
  Page page = {.title = title,
               .trace = run.kept.trace,
               .explanation = explanation,
               .captions = captions_of(run.scenario, run.whole),
               .lanes = owner_lanes_of(opening)};
  for (const auto& [backend_type, cells] : run.kept.io_cells) {
    add_io_histograms(page, backend_type, cells, run.scenario.settings.io_buckets);
  }
  write_pictures(options.paths, page);
}

sim::WorkloadRun simulate_variant(const sim::Scenario& variant, const WorkloadOptions& options) {
  try {
    return {variant, options.subject, options.seed};
  } catch (const InputError& error) {
    throw InputError(options.file_name, 0,
                     "in " + in_quotes(name_of_variant(variant)) + ", " + error.what());
  }
}

// Sums a run up, so that its trace can go before the next is made. If there is a `detail`, it gets
// the trace's whole explanation.
Json run_variant(const sim::Scenario& variant, const WorkloadOptions& options,
                 std::ostream* detail) {
  const sim::WorkloadRun run = simulate_variant(variant, options);
  const sim::Judge judge(run.opening_scenario, run.opening);
  const sim::OwnerNames names(run.opening_scenario, run.opening, judge);
  RunReport opening = {run.opening_scenario, run.opening, judge, names};
  judge_rules(opening, options.rule_command);

  const Trace& trace = run.kept.trace;
  const Captions captions = captions_of(run.scenario, run.whole);
  const int64_t over_ns = variant.settings.slow_over.min_ns;
  Explanation explanation = explain_requests(trace, over_ns, run.measured_pids());
  Json traced = explanation_json(trace, explanation, captions, {});
  for (const char* unfilled : {"slowest", "rule", "statements"}) traced.erase(unfilled);
  if (detail != nullptr || options.paths.has_pictures() || explanation.aborted_count != 0) {
    explain_statements(trace, explanation);
  }
  if (explanation.aborted_count != 0) {
    traced["failed"] = failed_executions_json(explanation, trace.names);
  }
  write_trace(options.paths, trace);
  if (options.paths.has_pictures()) write_workload_pictures(run, opening, explanation, options);
  if (detail != nullptr) print_explanation(trace, explanation, captions, 3, *detail);

  Json summary = {{"name", name_of_variant(variant)},
                  {"digest", digest_text(run.digest())},
                  {"run_ns", variant.settings.run_for.min_ns},
                  {"judged_ns", run.opening_scenario.settings.run_for.min_ns},
                  {"rules", Json::object()},
                  {"failures", Json::array()},
                  {"clients", clients_json(run.kept.latencies_ns, over_ns)},
                  {"throttled_periods", run.kept.throttled_period_count},
                  {"sampler", sampler_json(run, captions)},
                  {"trace", std::move(traced)}};
  for (const RunReport::RuleResult& rule : opening.rules) {
    summary["rules"][rule.name] = {{"wrong_ns", rule.verdict.wrong_ns},
                                   {"unknown_ns", rule.verdict.unknown_ns}};
  }
  if (run.violation) {
    summary["failures"].push_back({{"invariant", run.violation->name()},
                                   {"detail", run.violation->detail},
                                   {"variant", summary["name"]}});
  }
  return summary;
}

}  // namespace

std::vector<sim::Scenario> choose_variants(const sim::Scenario& workload,
                                           const std::vector<std::string>& names) {
  std::vector<sim::Scenario> all = {workload};
  all.insert(all.end(), workload.variants.begin(), workload.variants.end());
  if (names.empty()) return all;
  std::vector<sim::Scenario> chosen;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, name_of_variant);
    if (found == all.end()) {
      std::string known;
      for (const sim::Scenario& variant : all) known += ' ' + in_quotes(name_of_variant(variant));
      throw InputError("there is no variant " + in_quotes(name) + "; the file has" + known);
    }
    chosen.push_back(*found);
  }
  return chosen;
}

ExitStatus run_workload(const std::vector<sim::Scenario>& variants,
                        const WorkloadOptions& options) {
  Json summaries = Json::array();
  Json failures = Json::array();
  sim::Digest digest;
  std::ostringstream detail;
  WorkloadOptions next = options;
  for (const sim::Scenario& variant : variants) {
    summaries.push_back(run_variant(variant, next, options.explains ? &detail : nullptr));
    next.paths = {};
    digest.add(std::stoull(summaries.back()["digest"].get<std::string>(), nullptr, 16));
    for (const Json& failure : summaries.back()["failures"]) failures.push_back(failure);
  }
  const ExitStatus status = failures.empty() ? ExitStatus::kSuccess : ExitStatus::kCheckFailed;
  if (options.paths.standard_output_count() != 0) return status;

  const Json document = {{"digest", digest_text(digest.value())},
                         {"rules", summaries[0]["rules"]},
                         {"judged_ns", summaries[0]["judged_ns"]},
                         {"failures", std::move(failures)},
                         {"variants", summaries}};
  if (options.as_json) {
    print_json(document);
  } else {
    if (options.explains) std::cout << detail.str() << '\n';
    print_variants(document, std::cout);
  }
  return status;
}

}  // namespace waitlab::cli
