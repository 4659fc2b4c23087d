#include "sim/scenario/schedule_lines.h"

#include <absl/strings/str_cat.h>

#include "hooks/trace/input_error.h"

namespace waitlab::sim {
namespace {

constexpr size_t kDeparturesMax = kScenarioLinesMax;
constexpr size_t kSharedLineMin = 3;

struct Repeat {
  uint32_t stride = 0;
  uint32_t count = 1;
};

uint32_t read_step_number(std::string_view word, uint32_t min) {
  return static_cast<uint32_t>(read_number(word, min, UINT32_MAX));
}

// Turns `FIRST..LAST every N` into `FIRST`.
Repeat take_repeat(Words& words) {
  const size_t dots = words.size() > 3 ? words[3].find("..") : std::string_view::npos;
  if (dots == std::string_view::npos) return {};
  if (words.size() < 6 || lower_case(words[4]) != "every")
    throw InputError("several steps are written FIRST..LAST every N");
  const uint32_t first = read_step_number(words[3].substr(0, dots), 0);
  const uint32_t last = read_step_number(words[3].substr(dots + 2), first);
  const uint32_t stride = read_step_number(words[5], 1);
  if ((last - first) % stride != 0)
    throw InputError(absl::StrCat("steps of ", stride, " from ", first, " miss ", last));
  words[3] = words[3].substr(0, dots);
  words.erase(words.begin() + 4, words.begin() + 6);
  return {stride, std::min<uint32_t>((last - first) / stride, kDeparturesMax) + 1};
}

Repeat repeat_at_start(std::span<const Deviation> rest) {
  if (rest.size() < kSharedLineMin || rest[1].step <= rest[0].step) return {};
  Repeat repeat = {rest[1].step - rest[0].step};
  for (Deviation next = rest[0]; repeat.count < rest.size(); ++repeat.count) {
    next.step += repeat.stride;
    if (next != rest[repeat.count] || next.step < repeat.stride) break;
  }
  return repeat.count < kSharedLineMin ? Repeat{} : repeat;
}

Deviation read_deviation(const Words& words, const NameIndex& actors) {
  NameIndex threads = actors;
  for (uint32_t index = 0; index < kServerThreadsMax; ++index) {
    threads.try_emplace(server_thread_name(index), actors.size() + index);
  }
  for (uint32_t worker = 0; worker < kWorkersMax; ++worker) {
    threads["worker" + std::to_string(worker + 1)] = static_cast<uint32_t>(actors.size() + worker);
  }
  const uint32_t word = read_choice(words[0], schedule_words(), "word");
  const Decision decision = word < kDecisionNames.size() ? Decision(word) : Decision::kFault;
  const bool switches = decision <= Decision::kResume;
  const char* const tail = switches ? " for ACTOR" : decision == Decision::kStale ? " by N" : "";
  need_word_count(words, *tail != 0 ? 6 : 4, lower_case(words[0]) + " ACTOR at STEP" + tail);
  read_choice(words[2], Words{"at"}, "word");
  Deviation deviation = {decision, read_name(words[1], threads, "client or process"),
                         read_step_number(words[3], 0)};
  if (decision == Decision::kFault) {
    deviation.value = word - uint32_t{kDecisionNames.size()};
  } else if (decision != Decision::kSpurious) {
    read_choice(words[4], Words{switches ? "for" : "by"}, "word");
    deviation.value = switches ? read_name(words[5], threads, "client or process")
                               : static_cast<uint32_t>(read_number(words[5], 1, kCountMax));
  }
  return deviation;
}

}  // namespace

Words schedule_words() {
  Words words = fault_names();
  words.insert(words.begin(), kDecisionNames.begin(), kDecisionNames.end());
  return words;
}

void read_schedule_line(Words words, const NameIndex& actors, Schedule& schedule) {
  const Repeat repeat = take_repeat(words);
  if (schedule.size() + repeat.count > kDeparturesMax)
    throw InputError("the schedule is over the limit of 100,000 departures");
  Deviation deviation = read_deviation(words, actors);
  for (uint32_t i = 0; i < repeat.count; ++i, deviation.step += repeat.stride)
    schedule.push_back(deviation);
}

std::string print_schedule_lines(const Scenario& scenario) {
  std::string text;
  for (std::span<const Deviation> rest = scenario.schedule; !rest.empty();) {
    const Deviation& first = rest[0];
    const Repeat repeat = repeat_at_start(rest);
    text.append("  ").append(first.decision == Decision::kFault
                                 ? kFaults.at(first.value).name
                                 : kDecisionNames.at(static_cast<size_t>(first.decision)));
    absl::StrAppend(&text, " ", scenario.slot_name(first.thread), " at ", first.step);
    if (repeat.count > 1)
      absl::StrAppend(&text, "..", rest[repeat.count - 1].step, " every ", repeat.stride);
    if (first.decision <= Decision::kResume) text += " for " + scenario.slot_name(first.value);
    if (first.decision == Decision::kStale) absl::StrAppend(&text, " by ", first.value);
    text += '\n';
    rest = rest.subspan(repeat.count);
  }
  return text;
}

}  // namespace waitlab::sim
