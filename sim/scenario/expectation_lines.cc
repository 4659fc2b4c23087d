#include "sim/scenario/expectation_lines.h"

#include "hooks/trace/input_error.h"

namespace waitlab::sim {
namespace {

void read_order(const Words& words, const NameIndex& actors, std::vector<Expectation>& all) {
  if (words[2] != "worker") read_name(words[2], actors, "client");
  Expectation wanted = {.kind = Expectation::Kind::kOrder, .of = std::string(words[2])};
  size_t next = 3;
  if (lower_case(words[3]) == "on") {
    if (words.size() < 6) throw InputError("the form is: expect order CLIENT on VERSION EVENTS");
    wanted.server_version = static_cast<uint32_t>(read_number(words[4], 15, 18));
    next = 5;
  }
  // A long order goes on over several lines.
  if (all.empty() || all.back().kind != wanted.kind || all.back().of != wanted.of ||
      all.back().server_version != wanted.server_version) {
    all.push_back(wanted);
  }
  for (std::string& order = all.back().order; next < words.size(); ++next) {
    order.append(order.empty() ? "" : " ").append(words[next]);
  }
}

}  // namespace

void read_expectation(const Words& words, const NameIndex& actors, std::vector<Expectation>& all) {
  if (words.size() < 4) {
    throw InputError(
        "the forms are: expect RULE wrong|unknown DURATION, and "
        "expect order CLIENT [on VERSION] EVENTS");
  }
  if (read_choice(words[1], Words{"order", "reference", "exact"}, "expectation") == 0) {
    return read_order(words, actors, all);
  }
  need_word_count(words, 4, "expect RULE wrong|unknown DURATION");
  const uint32_t kind = read_choice(words[2], Words{"wrong", "unknown"}, "measure");
  all.push_back({.kind = static_cast<Expectation::Kind>(kind),
                 .of = lower_case(words[1]),
                 .duration_ns = read_duration(words[3]).min_ns});
}

}  // namespace waitlab::sim
