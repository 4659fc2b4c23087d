#include "sim/scenario/schedule_lines.h"

#include "hooks/trace/input_error.h"

namespace waitlab::sim {

Words schedule_words() {
  Words words = fault_names();
  words.insert(words.begin(), kDecisionNames.begin(), kDecisionNames.end());
  return words;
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
                         static_cast<uint32_t>(read_number(words[3], 0, UINT32_MAX))};
  if (decision == Decision::kFault) {
    deviation.value = word - uint32_t{kDecisionNames.size()};
  } else if (decision != Decision::kSpurious) {
    read_choice(words[4], Words{switches ? "for" : "by"}, "word");
    deviation.value = switches ? read_name(words[5], threads, "client or process")
                               : static_cast<uint32_t>(read_number(words[5], 1, kCountMax));
  }
  return deviation;
}

}  // namespace waitlab::sim
