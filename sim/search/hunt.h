// Finds the distinct ways in which an attribution rule is wrong.
#pragma once

#include "sim/history/host.h"
#include "sim/search/campaign.h"
#include "sim/search/mistakes.h"

namespace waitlab::sim {

struct MistakeClass {
  Mistake mistake;
  uint64_t exchange_count = 0;  // In which it was seen.
  Scenario example;             // The shortest that was seen, shrunk.
};

struct HuntResult {
  uint64_t exchange_count = 0;
  uint64_t over_limit_count = 0;
  // Over whole traces.
  uint64_t wait_count = 0;
  int64_t wrong_ns = 0;
  int64_t unknown_ns = 0;
  bool subject_died = false;
  std::vector<MistakeClass> kinds;  // Documented ones first.
};

// The exact rule is judged again with a piece of the trace, which `cut_seed` picks, taken out.
struct Exchange {
  Scenario scenario;
  uint64_t cut_seed;
};

HuntResult hunt(const Campaign& campaign, Host& host, const NamedRule& rule,
                const std::function<Exchange(uint64_t number)>& exchange_for);

// A scenario file that explains the mistake in a comment.
std::string print_mistake(const MistakeClass& found);

}  // namespace waitlab::sim
