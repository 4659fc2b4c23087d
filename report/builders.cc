#include "report/builders.h"

#include <absl/strings/str_format.h>

#include <numeric>

#include "report/rule_lanes.h"
#include "report/step_names.h"
#include "sim/scenario/print.h"
#include "sim/scenario/workload.h"
#include "sim/search/expectations.h"
#include "sim/search/post_mortem.h"
#include "sim/search/reproduce.h"
#include "sim/search/workload_run.h"

namespace waitlab::report {
namespace {

Captions captions_of(const sim::Scenario& scenario, const std::vector<sim::Life>& lives) {
  Captions captions;
  for (const sim::Life& life : lives) {
    captions.backends[life.owner.pid] = scenario.slot_name(life.slot);
  }
  for (const sim::Statement& statement : scenario.statements) {
    const int64_t query_id = scenario.query_id_of(statement);
    if (query_id != 0) captions.statements.emplace(query_id, statement.name);
  }
  return captions;
}

// One for each cell that counted anything.
void add_io_histograms(Recording& recording, const sim::visit::Io& read, uint32_t bucket_count) {
  // docs/recorder.md gives the edges.
  const auto edge_ns = [](size_t bucket) { return bucket == 0 ? 0 : int64_t{4096} << bucket; };
  for (const waitlab_io_cell& cell : read.cells) {
    const auto [object, context, operation] = cell.kind;
    if (object >= sim::kIoObjectNames.size() || context >= sim::kIoContextNames.size() ||
        operation >= sim::kIoOperationNames.size()) {
      continue;
    }
    Histogram histogram = {absl::StrFormat(
        "%s: %s/%s/%s", sim::kBackendTypeNames.at(read.backend_type), sim::kIoObjectNames[object],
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

RunReport::Process process_of(const sim::Scenario& scenario, const sim::Life& life) {
  RunReport::Process process = {scenario.slot_name(life.slot), life.owner.pid};
  for (const auto& [slot, kind, time_ns, text] : life.notes) {
    if (kind == sim::Note::Kind::kMessage) process.messages.push_back({time_ns, "> " + text});
    if (text.starts_with("<E:")) process.messages.push_back({time_ns, "< error " + text.substr(3)});
  }
  return process;
}

void add_expectations(RunReport& report, const std::vector<sim::ExpectationResult>& results,
                      const RunRequest& request) {
  std::vector<sim::ExpectationResult> mended;
  for (sim::ExpectationResult result : results) {
    if (result.holds()) continue;
    // What another server does must not replace what is expected of the file's own.
    const bool is_of_order = result.expected.kind == sim::Expectation::Kind::kOrder;
    if (request.text_to_update && (is_of_order || !request.other_server)) {
      result.actual.server_version = request.other_server.value_or(result.actual.server_version);
      mended.push_back(result);
    } else {
      report.unmet.push_back(
          {sim::print_expectation(result.expected), sim::print_expectation(result.actual)});
    }
  }
  if (!mended.empty())
    report.updated_text = sim::rewrite_expectations(*request.text_to_update, mended);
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
  VariantReport::Sampler sampler = {.period_ns = run.scenario.settings.sample_every.min_ns};
  for (const auto& [event, count] : run.wait_counts)
    sampler.wait_counts.add(label_of(event), count);
  for (const auto& [event, count] : run.seen_counts)
    sampler.seen_counts.add(label_of(event), count);

  std::vector<std::pair<sim::SampleGroup, uint64_t>> groups(run.samples.begin(), run.samples.end());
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
    if (group.query_id) query = captions.statement(Bucket::kStatement, *group.query_id);
    if (is_by(sim::SampleKey::kType)) fields.emplace_back("type", type);
    if (is_by(sim::SampleKey::kState)) fields.emplace_back("state", std::string(group.state));
    if (is_by(sim::SampleKey::kTransaction))
      fields.emplace_back("transaction", group.in_transaction);
    if (is_by(sim::SampleKey::kQuery)) fields.emplace_back("query", query);
    fields.insert(fields.end(), {{"wait", label_of(group.event)}, {"samples", count}});
  }
  return sampler;
}

// Sums a run up, and holds its trace only if that is wanted `kept`.
VariantReport run_variant(const sim::Scenario& workload, const RunRequest& request,
                          Recording* kept) {
  RuleLanes lanes(request.rule_command, kept != nullptr && request.keeps_lanes);
  sim::WorkloadRun run(workload, *request.host,
                       {.seed = request.seed,
                        .keeps_trace = kept != nullptr,
                        .on_piece = [&](const sim::JudgedTrace& piece) { lanes.add(piece); }});
  const sim::Settings& settings = run.scenario.settings;
  const Captions captions = captions_of(run.scenario, run.lives);
  VariantReport variant = {.name = name_of_variant(run.scenario),
                           .digest = run.digest.value(),
                           .run_ns = settings.run_for.min_ns,
                           .rules = lanes.scores(),
                           .findings = run.findings,
                           .clients = clients_of(run.latencies_ns, settings.slow_over.min_ns),
                           .only_client = workload.actors.size() > 1 ? workload.actors[0].name : "",
                           .throttled_period_count = run.throttled_period_count,
                           .sampler = sampler_of(run, captions),
                           .explanation = run.explanation,
                           .names = run.trace.names};
  if (kept != nullptr) {
    Explanation whole = explain_trace(run.trace, settings.slow_over.min_ns,
                                      [&](int32_t pid) { return run.is_measured(pid); });
    kept->explained = {std::move(run.trace), std::move(whole), captions};
    lanes.draw(*kept);
    for (const sim::visit::Io& read : run.io_reads)
      add_io_histograms(*kept, read, settings.io_buckets);
  }
  return variant;
}

}  // namespace

std::optional<DeathReport> try_in_isolation(const sim::Scenario& scenario,
                                            const RunRequest& request) try {
  if (request.host->survives_subject()) return std::nullopt;
  sim::PostMortem post_mortem;
  const auto play = [&](bool keeps_account) {
    post_mortem.watch_this_process();
    sim::PlayOptions options = {.seed = request.seed, .keep_account = keeps_account};
    if (scenario.is_workload()) options.on_chapter = [](const auto&) { sim::heartbeat(); };
    request.host->play(scenario.is_workload() ? sim::unfold(scenario) : scenario, options);
    return sim::Parcel();
  };
  // Keeping an account makes a run a search, which not every scenario is small enough for.
  const bool is_small =
      sim::obstacle_to_search(scenario).empty() && sim::expected_step_count(scenario) < 100'000;
  const sim::Worker::Result result =
      sim::isolate([&] { return play(is_small || !scenario.schedule.empty()); });
  if (result.index() == 0) return std::nullopt;
  return DeathReport{std::get<Violation>(result),
                     steps_of(scenario, post_mortem.last_steps(), request.source_folders),
                     describe_stack(post_mortem.stack())};
} catch (const InputError&) {
  return std::nullopt;  // The real run says it better.
}

RunReport build_run_report(const sim::Scenario& scenario, const RunRequest& request) {
  sim::Run run;
  try {
    run = request.host->play(scenario,
                             {.seed = request.seed,
                              .keep_notes = true,
                              .keep_account = request.keeps_steps || !scenario.schedule.empty() ||
                                              request.host->is_slow()});
  } catch (const InputError& error) {
    throw InputError(request.file_name, 0, error.what());
  }
  sim::Checker checker(scenario, request.host->features());
  checker.keeps_trace = true;
  RunReport report = {.findings = checker.finish(run.history), .digest = run.digest()};
  const sim::JudgedTrace& whole = checker.traces()[0];
  const std::vector<sim::Life> lives = run.history.lives();
  report.recording = {
      build_explain_report(whole.judge.trace(), scenario.settings.slow_over.min_ns)};
  report.recording.explained.captions = captions_of(scenario, lives);
  RuleLanes lanes(request.rule_command, /*keeps_answers=*/true);
  lanes.add(whole, request.another_rule);
  lanes.draw(report.recording);
  report.rules = lanes.scores();
  add_expectations(report, sim::check_expectations(run.history, whole.judge), request);
  for (const sim::Life& life : lives) report.processes.push_back(process_of(scenario, life));
  report.steps = steps_of(scenario, run.account, request.source_folders);
  run.history.each<sim::Visit>([&](const sim::Visit& visit) {
    const auto* read = sim::as<sim::visit::Io>(visit.what);
    if (read != nullptr && visit.reader == sim::kNobody)
      add_io_histograms(report.recording, *read, scenario.settings.io_buckets);
  });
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
    const bool keeps = request.keeps_recording && report.variants.empty();
    try {
      report.variants.push_back(
          run_variant(variant, request, keeps ? &report.recording.emplace() : nullptr));
    } catch (const InputError& error) {
      throw InputError(request.file_name, 0,
                       "in " + in_quotes(name_of_variant(variant)) + ", " + error.what());
    }
    digest.add(report.variants.back().digest);
  }
  report.digest = digest.value();
  return report;
}

}  // namespace waitlab::report
