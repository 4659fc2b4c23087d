#include "sim/scenario/client_lines.h"

#include <utility>

#include "hooks/trace/input_error.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim {

const ClientStep* ClientLines::next() {
  while (!rest_.empty() || !loops_.empty()) {
    if (rest_.empty()) {
      end_lap();
      continue;
    }
    const ClientStep& step = rest_.front();
    rest_ = rest_.subspan(1);
    if (const auto* loop = as<client::Loop>(step)) loops_.push_back({rest_, loop->times});
    if (is<client::End>(step) && !loops_.empty()) end_lap();
    if (!is<client::Loop, client::End, client::Series>(step)) return &step;
  }
  return nullptr;
}

void ClientLines::end_lap() {
  if (--loops_.back().laps_left == 0) return loops_.pop_back();
  rest_ = loops_.back().body;
}

void LoopCheck::take(const ClientStep& step) {
  constexpr uint64_t kLinesMax = 2'000'000;
  const bool is_in_loop = laps_.size() > 1;
  if (is<client::Repeat>(step) && is_in_loop) throw InputError("a repeat cannot be inside a loop");
  if (is<client::End>(step)) {
    if (!is_in_loop) throw InputError("there is no loop to end");
    return laps_.pop_back();
  }
  if (const auto* loop = as<client::Loop>(step)) laps_.push_back(laps_.back() * loop->times);
  if (laps_.size() > 1 + kNestingMax) throw InputError("over the limit of 16 nested loops");
  line_count_ += laps_.back();
  if (line_count_ > kLinesMax) {
    throw InputError("over the limit of 2,000,000 lines for a client, counting each lap of a loop");
  }
}

SeriesSet::SeriesSet(const Actor& client) {
  for (const ClientStep& step : client.client_steps) {
    const auto* line = as<client::Series>(step);
    if (line == nullptr) continue;
    std::vector<int64_t>& lengths = series_[line->name].lengths;
    lengths.insert(lengths.end(), line->lengths.begin(), line->lengths.end());
  }
}

std::optional<int64_t> SeriesSet::next(const std::string& name, int64_t stated_ns) {
  const auto found = series_.find(name);
  if (found == series_.end()) return stated_ns;
  return found->second.cursor.next(found->second.lengths, stated_ns);
}

std::span<const int64_t> SeriesSet::lengths_of(const std::string& name) const {
  const auto found = series_.find(name);
  return found == series_.end() ? std::span<const int64_t>() : found->second.lengths;
}

std::vector<ClientStep> spelt_out(const Actor& client) {
  constexpr int64_t kAsStated = INT64_MAX;
  std::vector<ClientStep> steps;
  SeriesSet series(client);
  ClientLines lines(client.client_steps);
  while (const ClientStep* step = lines.next()) {
    const StepFields its = fields_of(steps.emplace_back(*step));
    if (its.series == nullptr) continue;
    const std::optional<int64_t> length_ns = series.next(std::exchange(*its.series, ""), kAsStated);
    if (length_ns && *length_ns != kAsStated) *its.duration = Duration::of(*length_ns);
    if (!length_ns) steps.pop_back();
  }
  for (const ClientStep& step : client.client_steps) {
    if (is<client::Series>(step)) steps.push_back(step);
  }
  return steps;
}

}  // namespace waitlab::sim
