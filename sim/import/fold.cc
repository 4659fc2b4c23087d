#include "sim/import/fold.h"

#include "sim/import/repertoire.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim::import {
namespace {

constexpr const char* kPauseSeries = "pauses";

struct Read {
  std::vector<int64_t> lengths_ns;  // In every lap that has it.
  bool differ = false;
};

// One line, or a loop.
struct Strand {
  const Sending* sending = nullptr;
  uint32_t lap_count = 1;
  std::vector<Strand> body;
  std::vector<Read> reads;  // That come before it.
  size_t turn_count = 0;

  [[nodiscard]] bool varies(size_t read) const {
    return reads[read].differ || reads[read].lengths_ns.size() != turn_count;
  }
};

struct Repetition {
  size_t period = 1;
  size_t size = 1;  // Of all its laps.
};

// The one at the very start that takes in the most.
Repetition repetition_in(std::span<const Sending> sendings) {
  constexpr size_t kPeriodMax = 128;
  constexpr size_t kLinesOfALoop = 2;
  Repetition best;
  for (size_t period = 1; period <= std::min(kPeriodMax, sendings.size() / 2); ++period) {
    if (period % best.period == 0 && 2 * period <= best.size) continue;
    size_t size = period;
    while (size < sendings.size() && sendings[size].step == sendings[size - period].step) ++size;
    size = std::min<size_t>(size / period, kCountMax) * period;
    if (size - period > kLinesOfALoop && size > best.size) best = {period, size};
  }
  return best;
}

// A lap reads best if it begins where the client pauses longest.
size_t natural_start(std::span<const Sending> sendings, Repetition found) {
  std::vector<double> paused_ns(found.period);
  for (size_t i = 0; i < found.size; ++i) {
    for (const int64_t ns : sendings[i].pauses_ns)
      paused_ns[i % found.period] += static_cast<double>(ns);
  }
  return found.size < 4 * found.period ? 0
                                       : std::ranges::max_element(paused_ns) - paused_ns.begin();
}

std::vector<Strand> fold(std::span<const Sending> sendings) {
  std::vector<Strand> strands;
  while (!sendings.empty()) {
    Repetition found = repetition_in(sendings);
    if (const size_t start = natural_start(sendings, found)) {
      for (Strand& strand : fold(sendings.first(start))) strands.push_back(std::move(strand));
      sendings = sendings.subspan(start);
      found = repetition_in(sendings);
    }
    const auto lap_count = static_cast<uint32_t>(found.size / found.period);
    strands.push_back(found.size == 1
                          ? Strand{sendings.data()}
                          : Strand{nullptr, lap_count, fold(sendings.first(found.period))});
    sendings = sendings.subspan(found.size);
  }
  return strands;
}

// Pairs each line, as often as it is done, with the sending that it then stands for.
template <typename Take>
void unfold_strands(std::vector<Strand>& strands, const Sending*& next, const Take& take) {
  for (Strand& strand : strands) {
    if (strand.sending != nullptr) take(strand, *next++);
    for (uint32_t lap = 0; strand.sending == nullptr && lap < strand.lap_count; ++lap) {
      unfold_strands(strand.body, next, take);
    }
  }
}

void add_strands(const std::vector<Strand>& strands, std::vector<ClientStep>& steps) {
  for (const Strand& strand : strands) {
    if (strand.sending == nullptr) {
      steps.emplace_back(client::Loop{strand.lap_count});
      add_strands(strand.body, steps);
      steps.emplace_back(client::End{});
      continue;
    }
    for (size_t read = 0; read < strand.reads.size(); ++read) {
      const Duration typical = Duration::of(typical_length(strand.reads[read].lengths_ns));
      const char* series = strand.varies(read) ? kPauseSeries : "";
      // Two pauses in a row would be one read.
      steps.push_back(read == 0 ? ClientStep(client::Pause{typical, series})
                                : client::Split{typical, series});
    }
    if (strand.sending->step) steps.push_back(*strand.sending->step);
  }
}

}  // namespace

void add_folded(std::span<const Sending> sendings, Actor& client) {
  std::vector<Strand> strands = fold(sendings);
  const Sending* next = sendings.data();
  unfold_strands(strands, next, [](Strand& line, const Sending& sending) {
    ++line.turn_count;
    line.reads.resize(std::max(line.reads.size(), sending.pauses_ns.size()));
    for (size_t read = 0; read < sending.pauses_ns.size(); ++read) {
      Read& it = line.reads[read];
      it.lengths_ns.push_back(sending.pauses_ns[read]);
      it.differ |= it.lengths_ns.back() != it.lengths_ns[0];
    }
  });
  std::vector<int64_t> lengths;
  unfold_strands(strands, next = sendings.data(), [&](const Strand& line, const Sending& sending) {
    for (size_t read = 0; read < line.reads.size(); ++read) {
      if (!line.varies(read)) continue;
      read < sending.pauses_ns.size() ? lengths.push_back(sending.pauses_ns[read])
                                      : add_skips(lengths, 1);
    }
  });
  add_strands(strands, client.client_steps);
  add_series_lines(kPauseSeries, lengths, client);
}

}  // namespace waitlab::sim::import
