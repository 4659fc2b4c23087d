#include "hooks/attribute/explainer.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace waitlab {
namespace {

bool is_slower(const Request& a, const Request& b) {
  return std::tuple(b.latency_ns(), a.pid, a.rows.front().seq) <
         std::tuple(a.latency_ns(), b.pid, b.rows.front().seq);
}

Request with_own_rows(Request request) {
  const auto rows = std::make_shared<std::pair<std::vector<Row>, std::vector<Tally>>>();
  rows->first.assign(request.rows.begin(), request.rows.end());
  rows->second.assign(request.dropped_waits.begin(), request.dropped_waits.end());
  request.rows = rows->first;
  request.dropped_waits = rows->second;
  request.storage = rows;
  return request;
}

}  // namespace

Explainer::Explainer(const NameTable& names, ExplainOptions options)
    : names_(names),
      options_(std::move(options)),
      explanation_{.over_ns = options_.over_ns},
      summary_(names, explanation_),
      taker_([this](const Request& request) {
        summary_.add(request);
        keep_if_slowest(request);
      }) {
  if (!options_.rule) return;
  explanation_.rule = *options_.rule;
  rule_ = make_rule_scan(*options_.rule, names, forecast_, profiler_);
}

void Explainer::take(int32_t pid, const Row& row) {
  Backend& backend = backends_.get(pid);
  if (!backend.previous_seq) {
    ++explanation_.size.backend_count;
    if (!options_.counts || options_.counts(pid)) {
      const size_t steps_max = options_.slowest_count == 0 ? 0 : options_.steps_max;
      backend.requests.emplace(names_, pid, steps_max, explanation_.log, taker_);
    }
  }
  ++explanation_.size.record_count;
  explanation_.loss.add(std::exchange(backend.previous_seq, row.seq), row.seq);
  if (backend.requests) backend.requests->take(row);
  if (!rule_) return;
  if (row.kind == RecordKind::kWorkerStart) forecast_.take(pid, row);
  rule_->take(pid, row);
}

void Explainer::end_backend(int32_t pid) {
  backends_.end(pid);
  if (rule_) rule_->end_backend(pid);
}

Explanation Explainer::finish() && {
  backends_.end_all();
  if (rule_) rule_->finish();
  explanation_.statements = std::move(profiler_).finish();
  summary_.finish();
  std::vector<Request>& slowest = explanation_.log.requests;
  std::sort_heap(slowest.begin(), slowest.end(), is_slower);
  return std::move(explanation_);
}

void Explainer::Backend::finish() {
  if (requests) requests->finish();
}

void Explainer::keep_if_slowest(const Request& request) {
  std::vector<Request>& slowest = explanation_.log.requests;
  if (slowest.size() == options_.slowest_count) {
    if (slowest.empty() || !is_slower(request, slowest.front())) return;
    std::pop_heap(slowest.begin(), slowest.end(), is_slower);
    slowest.pop_back();
  }
  slowest.push_back(with_own_rows(request));
  std::push_heap(slowest.begin(), slowest.end(), is_slower);
}

Explanation explain_source(TraceSource& trace, ExplainOptions options) {
  options.rule = best_rule_for(trace);
  Explainer explainer(trace.names(), options);
  if (options.rule == AttributionRule::kExact) trace.scan(explainer.forecast());
  trace.scan(explainer);
  return std::move(explainer).finish();
}

}  // namespace waitlab
