#include "sim/search/expectations.h"

#include <algorithm>

#include "hooks/trace/input_error.h"
#include "sim/scenario/print.h"

namespace waitlab::sim {
namespace {

bool applies(const Scenario& scenario, const Expectation& expectation) {
  const uint32_t version = scenario.settings.server_version;
  if (expectation.server_version != 0) return expectation.server_version == version;
  return std::none_of(scenario.expectations.begin(), scenario.expectations.end(),
                      [&](const Expectation& other) {
                        return other.kind == expectation.kind && other.of == expectation.of &&
                               other.server_version == version;
                      });
}

std::string observed_order(const Scenario& scenario, const History& history,
                           const std::string& of) {
  for (const Life& life : history.lives()) {
    const bool is_worker = life.slot >= scenario.actors.size();
    if (of == (is_worker ? "worker" : scenario.actors[life.slot].name)) {
      if (std::string order = life.order(); !order.empty()) return order;
    }
  }
  return "nothing";
}

// Whether this line of a scenario states `expectation`, or a part of it.
bool states(std::string_view line, const Expectation& expectation) {
  const Words words = split(line.substr(0, line.find('#')), " \t\r\n");
  if (words.size() < 4 || lower_case(words[0]) != "expect") return false;
  if (expectation.kind != Expectation::Kind::kOrder) {
    const bool is_wrong = expectation.kind == Expectation::Kind::kWrong;
    return lower_case(words[1]) == expectation.of && (lower_case(words[2]) == "wrong") == is_wrong;
  }
  const bool has_version = lower_case(words[3]) == "on" && words.size() > 4;
  return lower_case(words[1]) == "order" && words[2] == expectation.of &&
         (has_version ? words[4] : "0") == std::to_string(expectation.server_version);
}

bool is_addition(const ExpectationResult& result) {
  return result.actual.server_version != result.expected.server_version;
}

}  // namespace

std::vector<ExpectationResult> check_expectations(const History& history, const Judge& judge) {
  const Scenario& scenario = judge.scenario();
  std::vector<ExpectationResult> results;
  for (const Expectation& expected : scenario.expectations) {
    if (!applies(scenario, expected)) continue;
    Expectation actual = expected;
    if (expected.kind == Expectation::Kind::kOrder) {
      actual.order = observed_order(scenario, history, expected.of);
    } else {
      const Scorecard card = judge.score(expected.of == "exact" ? exact_rule() : reference_rule());
      const bool is_wrong = expected.kind == Expectation::Kind::kWrong;
      actual.duration_ns = is_wrong ? card.wrong_ns : card.unknown_ns;
    }
    results.push_back({expected, actual});
  }
  return results;
}

std::string rewrite_expectations(std::string_view text,
                                 const std::vector<ExpectationResult>& results) {
  const std::string_view ending = text.find("\r\n") != std::string_view::npos ? "\r\n" : "\n";
  std::string rewritten;
  const auto append = [&](const Expectation& expectation) {
    if (!rewritten.empty() && !rewritten.ends_with('\n')) rewritten += ending;
    const std::string lines = print_expectation(expectation);
    for (const std::string_view piece : split(lines, "\n")) rewritten.append(piece).append(ending);
  };
  std::vector<bool> replaced(results.size());
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const auto stale = std::ranges::find_if(results, [&](const ExpectationResult& it) {
      return !it.holds() && !is_addition(it) && states(line, it.expected);
    });
    if (stale == results.end()) {
      rewritten += line;
      continue;
    }
    if (const size_t comment = line.find('#'); comment != std::string_view::npos) {
      rewritten.append(split(line.substr(comment), "\r\n")[0]).append(ending);
    }
    if (replaced[stale - results.begin()]) continue;
    replaced[stale - results.begin()] = true;
    append(stale->actual);
  }
  for (const ExpectationResult& result : results) {
    if (is_addition(result)) append(result.actual);
  }
  return rewritten;
}

}  // namespace waitlab::sim
