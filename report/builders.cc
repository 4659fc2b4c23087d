#include "report/builders.h"

#include <absl/strings/str_format.h>

#include <numeric>

#include "sim/campaign/expectations.h"
#include "sim/campaign/isolation.h"
#include "sim/campaign/outside_rule.h"
#include "sim/campaign/owner_names.h"
#include "sim/campaign/workload_run.h"
#include "sim/check/check.h"
#include "sim/scenario/print.h"
#include "sim/server/backend.h"

namespace waitlab::report {
namespace {

std::optional<Violation> violation_of(const std::optional<sim::Violation>& found) {
  if (!found) return std::nullopt;
  return Violation{std::string(found->name()), found->detail};
}

Captions captions_of(const sim::Scenario& scenario, const sim::Run& run) {
  Captions captions;
  for (const sim::Life& life : run.history.lives) {
    captions.backends[life.owner.pid] = scenario.slot_name(life.slot);
  }
  for (const sim::Statement& statement : scenario.statements) {
    const int64_t query_id = sim::query_id_of(scenario, statement);
    if (query_id != 0) captions.statements.emplace(query_id, statement.name);
  }
  return captions;
}

// One for each cell that counted anything.
void add_io_histograms(Recording& recording, uint32_t backend_type,
                       std::span<const waitlab_io_cell> cells, uint32_t bucket_count) {
  // docs/recorder.md gives the edges.
  const auto edge_ns = [](size_t bucket) { return bucket == 0 ? 0 : int64_t{4096} << bucket; };
  for (const waitlab_io_cell& cell : cells) {
    const auto [object, context, operation] = cell.kind;
    if (object >= sim::kIoObjectNames.size() || context >= sim::kIoContextNames.size() ||
        operation >= sim::kIoOperationNames.size()) {
      continue;
    }
    Histogram histogram = {absl::StrFormat(
        "%s: %s/%s/%s", sim::kBackendTypeNames.at(backend_type), sim::kIoObjectNames[object],
        sim::kIoContextNames[context], sim::kIoOperationNames[operation])};
    for (size_t bucket = 0; bucket < bucket_count; ++bucket) {
      histogram.counts[edge_ns(bucket)] = cell.buckets[bucket];
    }
    histogram.counts[edge_ns(bucket_count)] = 0;
    if (std::ranges::any_of(histogram.counts, [](const auto& bin) { return bin.second != 0; })) {
      recording.io_histograms.push_back(std::move(histogram));
    }
  }
}

// Adds a lane with `answer_of` each charge. The recording may be of a longer run that begins like
// the judged one, and whose rings lost other records.
template <typename AnswerOf>
void add_lane(Recording& recording, const RuleScore& score, const Trace& judged,
              const sim::Verdict& verdict, AnswerOf answer_of) {
  const std::vector<BackendTrace>& shown = recording.explained.trace.backends;
  OwnerLane& lane = recording.lanes.emplace_back(OwnerLane{score});
  for (const BackendTrace& backend : shown) lane.answers.emplace_back(backend.rows.size());
  for (const sim::Charge& charge : verdict.charges) {
    const int32_t pid = judged.backends[charge.backend].pid;
    const Row& wait = judged.backends[charge.backend].rows[charge.row];
    const auto backend = std::ranges::lower_bound(shown, pid, {}, &BackendTrace::pid);
    if (backend == shown.end() || backend->pid != pid) continue;
    const auto row = std::ranges::lower_bound(backend->rows, wait.seq, {}, &Row::seq);
    if (row == backend->rows.end() || row->timestamp_ns != wait.timestamp_ns) continue;
    const auto [owner, judgement] = answer_of(charge);
    lane.answers[backend - shown.begin()][row - backend->rows.begin()] = {
        static_cast<uint32_t>(recording.owners.size()), static_cast<Judgement>(judgement)};
    recording.owners.push_back(owner);
  }
}

// Scores the rules and, if there is a `recording`, gives it their lanes.
std::vector<RuleScore> judge_rules(const sim::Scenario& scenario, const sim::Run& run,
                                   const sim::Judge& judge, const RunRequest& request,
                                   Recording* recording) {
  if (!judge.can_judge() || std::ranges::none_of(scenario.actors, &sim::Actor::is_client))
    return {};
  std::vector<sim::NamedRule> rules = {sim::reference_rule()};
  if ((run.features & WAITLAB_HAS_SCOPES) != 0) rules.push_back(sim::exact_rule());
  if (!request.rule_command.empty()) rules.push_back(sim::outside_rule(request.rule_command));

  const sim::OwnerNames names(scenario, run, judge);
  const auto truth = [&](const sim::Charge& it) {
    return std::pair(names.truth(judge.truth(it.backend, it.row)), sim::Judgement::kRight);
  };
  const auto answer = [&](const sim::Charge& it) {
    return std::pair(names.account(it.account), it.judgement);
  };
  std::vector<RuleScore> scores;
  for (const sim::NamedRule& rule : rules) {
    const sim::Verdict verdict = judge.judge(rule);
    const size_t wrong_count =
        std::ranges::count(verdict.charges, sim::Judgement::kWrong, &sim::Charge::judgement);
    scores.push_back({rule.name, wrong_count, verdict.wrong_ns, verdict.unknown_ns});
    if (recording == nullptr) continue;
    if (recording->lanes.empty()) add_lane(*recording, {"truth"}, judge.trace(), verdict, truth);
    add_lane(*recording, scores.back(), judge.trace(), verdict, answer);
  }
  return scores;
}

RunReport::Process process_of(const sim::Scenario& scenario, const sim::Life& life) {
  RunReport::Process process = {scenario.slot_name(life.slot), life.owner.pid};
  for (const auto& [kind, time_ns, text] : life.notes) {
    if (kind == sim::Note::Kind::kMessage) process.messages.push_back({time_ns, "> " + text});
    if (text.starts_with("<E:")) process.messages.push_back({time_ns, "< error " + text.substr(3)});
  }
  return process;
}

void add_expectations(RunReport& report, const std::vector<sim::ExpectationResult>& results,
                      const RunRequest& request) {
  for (const auto& [expected, actual] : results) {
    if (expected == actual) continue;
    report.unmet.push_back({sim::print_expectation(expected), sim::print_expectation(actual)});
  }
  if (request.text_to_update && !report.unmet.empty()) {
    report.updated_text = sim::rewrite_expectations(*request.text_to_update, results);
    report.unmet.clear();
  }
  report.met_count = results.size() - report.unmet.size();
}

std::string name_of_variant(const sim::Scenario& variant) {
  return variant.variant_name.empty() ? std::string(sim::kBaselineName) : variant.variant_name;
}

// Nearest-rank percentiles, as in `explain`.
VariantReport::Clients clients_of(std::vector<int64_t> latencies_ns, int64_t over_ns) {
  const size_t count = latencies_ns.size();
  if (count == 0) return {};
  std::ranges::sort(latencies_ns);
  const auto at = [&](size_t per_mille) { return latencies_ns[(count * per_mille - 1) / 1000]; };
  const __int128_t sum_ns = std::accumulate(latencies_ns.begin(), latencies_ns.end(), __int128_t{});
  return {count,
          static_cast<size_t>(latencies_ns.end() - std::ranges::upper_bound(latencies_ns, over_ns)),
          {static_cast<int64_t>(sum_ns / count), at(500), at(900), at(990), at(999), at(1000)}};
}

VariantReport::Sampler sampler_of(const sim::WorkloadRun& run, const Captions& captions) {
  const uint32_t keys = run.scenario.settings.sample_by;
  const auto is_by = [&](sim::SampleKey key) { return (keys >> static_cast<int>(key) & 1) != 0; };
  const auto label_of = [&](uint32_t event) {
    return event == 0 ? "CPU" : run.scenario.events.label_of(event);
  };
  const auto& [counts, distinct_waits] = run.kept.samples;
  VariantReport::Sampler sampler = {.period_ns = run.scenario.settings.sample_every.min_ns};
  for (const auto& [event, count] : run.kept.wait_counts)
    sampler.wait_counts.add(label_of(event), count);
  for (const auto& [event, count] : distinct_waits) sampler.seen_counts.add(label_of(event), count);

  std::vector<std::pair<sim::SampleGroup, uint64_t>> groups(counts.begin(), counts.end());
  std::ranges::stable_sort(groups, std::greater(), [](const auto& it) { return it.second; });
  for (const auto& [group, count] : groups) {
    if (group.event != WAITLAB_CLIENT_READ) {
      sampler.profile.add(label_of(group.event), count);
      sampler.sample_count += count;
    }
    if (keys == 0) continue;
    auto& fields = sampler.groups.emplace_back().fields;
    const std::string type(sim::kBackendTypeNames.at(group.backend_type));
    VariantReport::SampleGroup::Value query;
    if (group.in_query) query = captions.statement(Bucket::kStatement, group.query_id);
    if (is_by(sim::SampleKey::kType)) fields.emplace_back("type", type);
    if (is_by(sim::SampleKey::kState)) fields.emplace_back("state", std::string(group.state));
    if (is_by(sim::SampleKey::kTransaction))
      fields.emplace_back("transaction", group.in_transaction);
    if (is_by(sim::SampleKey::kQuery)) fields.emplace_back("query", query);
    fields.insert(fields.end(), {{"wait", label_of(group.event)}, {"samples", count}});
  }
  return sampler;
}

// Sums a run up, so that its trace can go before the next is made, unless it is wanted `kept`.
VariantReport summarise(sim::WorkloadRun& run, const RunRequest& request, Recording* kept) {
  const sim::Settings& settings = run.scenario.settings;
  const Captions captions = captions_of(run.scenario, run.whole);
  VariantReport variant = {.name = name_of_variant(run.scenario),
                           .digest = run.digest(),
                           .run_ns = settings.run_for.min_ns,
                           .judged_ns = run.opening_scenario.settings.run_for.min_ns,
                           .violation = violation_of(run.violation),
                           .clients = clients_of(run.kept.latencies_ns, settings.slow_over.min_ns),
                           .throttled_period_count = run.kept.throttled_period_count,
                           .sampler = sampler_of(run, captions),
                           .explanation = explain_requests(
                               run.kept.trace, settings.slow_over.min_ns, run.measured_pids()),
                           .names = run.kept.trace.names};
  if (kept != nullptr || variant.explanation.aborted_count != 0) {
    explain_statements(run.kept.trace, variant.explanation);
  }
  if (kept != nullptr) {
    kept->explained = {std::move(run.kept.trace), variant.explanation, captions};
    for (const auto& [backend_type, cells] : run.kept.io_cells) {
      add_io_histograms(*kept, backend_type, cells, settings.io_buckets);
    }
  }
  variant.explanation.log.requests = std::vector<Request>();
  const sim::Judge judge(run.opening_scenario, run.opening);
  variant.rules = judge_rules(run.opening_scenario, run.opening, judge, request, kept);
  return variant;
}

}  // namespace

std::optional<Violation> try_in_isolation(sim::Scenario scenario, const RunRequest& request) {
  return violation_of(sim::run_isolated([&] {
    if (!scenario.is_workload()) {
      sim::simulate(scenario, {.subject = request.subject, .seed = request.seed});
      return;
    }
    // The whole run would take long enough to be mistaken for a hang.
    constexpr int64_t kTrialNs = 100'000'000;
    sim::Duration& run_for = scenario.settings.run_for;
    run_for = sim::Duration::of(std::min(run_for.min_ns, kTrialNs));
    const sim::WorkloadRun run(scenario, *request.subject, request.seed);
  }));
}

RunReport build_run_report(const sim::Scenario& scenario, const RunRequest& request) {
  sim::Run run;
  try {
    run = sim::simulate(scenario,
                        {.subject = request.subject,
                         .seed = request.seed,
                         .keep_notes = true,
                         .keep_account = request.keeps_steps || !scenario.schedule.empty()});
  } catch (const InputError& error) {
    throw InputError(request.file_name, 0, error.what());
  }
  const sim::Judge judge(scenario, run);
  RunReport report = {
      .recording = {build_explain_report(judge.trace(), scenario.settings.slow_over.min_ns)},
      .violation = violation_of(sim::check_run(scenario, run).violation),
      .digest = run.digest()};
  report.recording.explained.captions = captions_of(scenario, run);
  report.rules = judge_rules(scenario, run, judge, request, &report.recording);
  add_expectations(report, sim::check_expectations(scenario, run, judge), request);
  for (const sim::Life& life : run.history.lives)
    report.processes.push_back(process_of(scenario, life));
  for (const auto& [thread, step, what, site] : run.account) {
    report.steps.push_back(
        {scenario.slot_name(thread), step, what, site.line == 0 ? "" : site.text()});
  }
  for (const sim::IoVisit& visit : run.history.io_reads) {
    if (visit.reader != sim::kNobody) continue;
    add_io_histograms(report.recording, visit.backend_type, visit.cells,
                      scenario.settings.io_buckets);
  }
  return report;
}

std::vector<sim::Scenario> choose_variants(const sim::Scenario& workload,
                                           const std::vector<std::string>& names) {
  std::vector<sim::Scenario> all = {workload};
  all.insert(all.end(), workload.variants.begin(), workload.variants.end());
  std::string known;
  for (const sim::Scenario& variant : all) known += ' ' + in_quotes(name_of_variant(variant));
  std::vector<sim::Scenario> chosen;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, name_of_variant);
    if (found == all.end()) {
      throw InputError("there is no variant " + in_quotes(name) + "; the file has" + known);
    }
    chosen.push_back(*found);
  }
  return names.empty() ? all : chosen;
}

WorkloadReport build_workload_report(const std::vector<sim::Scenario>& variants,
                                     const RunRequest& request) {
  WorkloadReport report;
  sim::Digest digest;
  for (const sim::Scenario& variant : variants) {
    std::optional<sim::WorkloadRun> run;
    try {
      run.emplace(variant, *request.subject, request.seed);
    } catch (const InputError& error) {
      throw InputError(request.file_name, 0,
                       "in " + in_quotes(name_of_variant(variant)) + ", " + error.what());
    }
    const bool keeps = request.keeps_recording && report.variants.empty();
    report.variants.push_back(
        summarise(*run, request, keeps ? &report.recording.emplace() : nullptr));
    digest.add(report.variants.back().digest);
  }
  report.digest = digest.value();
  return report;
}

}  // namespace waitlab::report
