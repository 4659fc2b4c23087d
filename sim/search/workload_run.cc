#include "sim/search/workload_run.h"

#include "sim/scenario/workload.h"
#include "sim/search/piecewise_explainer.h"
#include "sim/search/worker.h"

namespace waitlab::sim {

WorkloadRun::WorkloadRun(const Scenario& workload, Host& host, const Options& options)
    : scenario(unfold(workload)), last_seen_(scenario.slot_count()) {
  Checker checker(scenario, host.features());
  PiecewiseExplainer explainer(trace.names,
                               {.over_ns = scenario.settings.slow_over.min_ns,
                                .counts = [this](int32_t pid) { return is_measured(pid); }});
  const auto take = [&](const History& chapter) {
    heartbeat();
    measure(chapter);
    for (const JudgedTrace& piece : checker.traces()) {
      const Trace& rows = piece.judge.trace();
      if (rows.names.size() > trace.names.size()) trace.names = rows.names;
      explainer.add(rows);
      if (options.keeps_trace) keep(rows);
      if (options.on_piece) options.on_piece(piece);
    }
  };
  const auto read_chapter = [&](const History& chapter) {
    checker.read_chapter(chapter), take(chapter);
  };
  const Run run = host.play(scenario, {.seed = options.seed, .on_chapter = read_chapter});
  findings = checker.finish(run.history);
  take(run.history);
  explanation = std::move(explainer).finish();
  throttled_period_count = run.throttled_period_count;
}

void WorkloadRun::measure(const History& chapter) {
  chapter.add_to(digest);
  for (const Event& event : chapter.events) {
    if (const auto* made = as<Call>(event)) {
      if (const auto* wait = as<call::StartWait>(made->what)) ++wait_counts[wait->event];
      if (const auto* start = as<call::StartProcess>(made->what))
        lives.push_back({made->slot, start->owner});
    } else if (const auto* untimed = as<UntimedWait>(event)) {
      ++wait_counts[untimed->event];
    } else if (const auto* sample = as<Sample>(event)) {
      count(*sample);
    } else if (const auto* lap = as<Lap>(event)) {
      if (scenario.actors[lap->slot].copy_of == 0) latencies_ns.push_back(lap->latency_ns);
    } else if (const auto* read = as<Visit>(event); read != nullptr && is<visit::Io>(read->what)) {
      io_reads.push_back(std::get<visit::Io>(read->what));
    }
  }
}

void WorkloadRun::count(const Sample& sample) {
  const auto is_by = [&](SampleKey key) {
    return (scenario.settings.sample_by >> uint32_t(key) & 1) != 0;
  };
  SampleGroup group = {.event = sample.event};
  if (is_by(SampleKey::kType)) group.backend_type = sample.backend_type;
  if (is_by(SampleKey::kState)) {
    const bool is_idle = sample.is_reading && !sample.query_id;
    group.state = !is_idle ? "active" : sample.in_transaction ? "idle in transaction" : "idle";
  }
  if (is_by(SampleKey::kTransaction)) group.in_transaction = sample.in_transaction;
  if (is_by(SampleKey::kQuery)) group.query_id = sample.query_id;
  ++samples[group];
  const std::pair wait(sample.pid, sample.wait_number);
  if (sample.event != 0 && std::exchange(last_seen_[sample.slot], wait) != wait)
    ++seen_counts[sample.event];
}

void WorkloadRun::keep(const Trace& piece) {
  for (const BackendTrace& added : piece.backends) {
    auto backend = std::ranges::lower_bound(trace.backends, added.pid, {}, &BackendTrace::pid);
    if (backend == trace.backends.end() || backend->pid != added.pid)
      backend = trace.backends.insert(backend, {added.pid});
    std::vector<Row>& rows = backend->rows;
    // A piece begins with the row that ended the last one. A new ring counts from the start again.
    if (!rows.empty() && rows.back() == added.rows.front()) rows.pop_back();
    if (!rows.empty() && rows.back().seq >= added.rows.front().seq) rows.clear();
    rows.insert(rows.end(), added.rows.begin(), added.rows.end());
    if ((record_count_ += added.rows.size()) > 40'000'000) {
      throw OverLimit("the run is over the limit of 40,000,000 records in a trace that is kept");
    }
  }
}

bool WorkloadRun::is_measured(int32_t pid) const {
  // From the end, since a backend's first rows come soon after its start.
  const auto life = std::ranges::find(lives.rbegin(), lives.rend(), pid,
                                      [](const Life& it) { return it.owner.pid; });
  return life != lives.rend() && life->slot < scenario.actors.size() &&
         scenario.actors[life->slot].copy_of == 0;
}

}  // namespace waitlab::sim
