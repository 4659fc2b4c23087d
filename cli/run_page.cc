#include "cli/run_page.h"

#include <algorithm>
#include <ostream>

#include "cli/files.h"
#include "hooks/trace/trace_writer.h"
#include "sim/scenario/grammar.h"
#include "sim/server/backend.h"

namespace waitlab::cli {
namespace {

// In brackets, the page draws it grey.
constexpr const char* kNotJudged = "<not judged>";

const sim::Charge* charge_for(const sim::Verdict& verdict, const Trace& judged, int32_t pid,
                              const Row& wait) {
  const auto row_of = [&](const sim::Charge& it) -> const Row& {
    return judged.backends[it.backend].rows[it.row];
  };
  const auto key_of = [&](const sim::Charge& it) {
    return std::pair(judged.backends[it.backend].pid, row_of(it).seq);
  };
  const std::pair key(pid, wait.seq);
  const auto found = std::ranges::lower_bound(verdict.charges, key, {}, key_of);
  if (found == verdict.charges.end() || key_of(*found) != key) return nullptr;
  const Row& row = row_of(*found);
  return row.timestamp_ns == wait.timestamp_ns && row.value == wait.value ? &*found : nullptr;
}

OwnerLane::Mark mark_of(sim::Judgement judgement) {
  if (judgement == sim::Judgement::kWrong) return OwnerLane::Mark::kWrong;
  return judgement == sim::Judgement::kUnknown ? OwnerLane::Mark::kUnknown : OwnerLane::Mark::kNone;
}

// Passes on what is written, since a workload's trace is too large to be held as text.
class ChunkBuffer final : public std::streambuf {
 public:
  explicit ChunkBuffer(const ChunkSink& sink) : sink_(sink) {}

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    sink_({text, static_cast<size_t>(size)});
    return size;
  }
  int_type overflow(int_type letter) override {
    const char text = traits_type::to_char_type(letter);
    if (letter != traits_type::eof()) sink_({&text, 1});
    return traits_type::not_eof(letter);
  }

  const ChunkSink& sink_;
};

}  // namespace

Captions captions_of(const sim::Scenario& scenario, const sim::Run& run) {
  Captions captions;
  for (const sim::Life& life : run.history.lives) {
    captions.backends[life.owner.pid] = scenario.slot_name(life.slot);
  }
  for (const sim::Statement& statement : scenario.statements) {
    const int64_t query_id = sim::query_id_of(scenario, statement);
    if (query_id != 0) captions.statements[query_id] = statement.name;
  }
  return captions;
}

std::vector<OwnerLane> owner_lanes_of(const RunReport& report) {
  if (report.rules.empty()) return {};
  std::vector<OwnerLane> lanes;
  lanes.push_back({"truth", [&report](const BackendTrace& backend, const Row& wait) {
                     const sim::Charge* charge = charge_for(
                         report.rules[0].verdict, report.judge.trace(), backend.pid, wait);
                     if (charge == nullptr) return OwnerLane::Answer{kNotJudged};
                     const sim::Label truth = report.judge.truth(charge->backend, charge->row);
                     return OwnerLane::Answer{report.names.owner(truth.owner)};
                   }});
  for (const RunReport::RuleResult& rule : report.rules) {
    lanes.push_back({rule.name, [&report, &rule](const BackendTrace& backend, const Row& wait) {
                       const sim::Charge* charge =
                           charge_for(rule.verdict, report.judge.trace(), backend.pid, wait);
                       if (charge == nullptr) return OwnerLane::Answer{kNotJudged};
                       // Without its phase a right answer has the truth's name, and so its colour.
                       std::string owner = report.names.account(charge->account);
                       if (charge->judgement == sim::Judgement::kRight) {
                         owner = owner.substr(0, owner.rfind(" ("));
                       }
                       return OwnerLane::Answer{owner, mark_of(charge->judgement)};
                     }});
  }
  return lanes;
}

void add_io_histograms(Page& page, uint32_t backend_type, std::span<const waitlab_io_cell> cells,
                       uint32_t bucket_count) {
  // docs/recorder.md gives the edges.
  const auto edge_ns = [](size_t bucket) { return bucket == 0 ? 0 : int64_t{4096} << bucket; };
  for (const waitlab_io_cell& cell : cells) {
    size_t end = bucket_count;
    while (end != 0 && cell.buckets[end - 1] == 0) --end;
    if (end == 0 || cell.kind.object >= sim::kIoObjectNames.size() ||
        cell.kind.context >= sim::kIoContextNames.size() ||
        cell.kind.operation >= sim::kIoOperationNames.size()) {
      continue;
    }
    PageHistogram& histogram = page.io_histograms.emplace_back();
    histogram.title.append(sim::kBackendTypeNames.at(backend_type)).append(": ");
    histogram.title.append(sim::kIoObjectNames[cell.kind.object]).append("/");
    histogram.title.append(sim::kIoContextNames[cell.kind.context]).append("/");
    histogram.title.append(sim::kIoOperationNames[cell.kind.operation]);
    for (size_t bucket = 0; bucket < end; ++bucket) {
      if (histogram.bins.empty() && cell.buckets[bucket] == 0) continue;
      histogram.bins.push_back({edge_ns(bucket), cell.buckets[bucket]});
    }
    histogram.bins.push_back({edge_ns(end), 0});
  }
}

void write_trace(const OutputPaths& paths, const Trace& trace) {
  if (paths.trace.empty()) return;
  stream_file_atomically(paths.trace, [&](const ChunkSink& sink) {
    ChunkBuffer buffer(sink);
    std::ostream out(&buffer);
    out.exceptions(std::ios::badbit);  // Or the stream would swallow the sink's error.
    write_trace_csv(trace, out);
  });
}

void write_pictures(const OutputPaths& paths, const Page& page) {
  if (!paths.html.empty()) write_file_atomically(paths.html, render_html(page));
  if (!paths.perfetto.empty()) write_perfetto_file(paths.perfetto, page);
}

void write_run_pictures(const OutputPaths& paths, const RunReport& report,
                        const std::string& title) {
  if (!paths.has_pictures()) return;
  const sim::Settings& settings = report.scenario.settings;
  const Explanation explanation = explain_trace(report.judge.trace(), settings.slow_over.min_ns);
  Page page = {.title = title,
               .trace = report.judge.trace(),
               .explanation = explanation,
               .captions = captions_of(report.scenario, report.run),
               .lanes = owner_lanes_of(report)};
  for (const sim::IoVisit& visit : report.run.history.io_reads) {
    if (visit.reader != sim::kNobody) continue;
    add_io_histograms(page, visit.backend_type, visit.cells, settings.io_buckets);
  }
  write_pictures(paths, page);
}

}  // namespace waitlab::cli
