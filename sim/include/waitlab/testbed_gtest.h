// rapidcheck generators and GoogleTest matchers for <waitlab/testbed.h>.
#pragma once

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <waitlab/testbed.h>

#include <algorithm>
#include <ostream>

namespace waitlab::testbed {

inline std::ostream& operator<<(std::ostream& out, const Scenario& scenario) {
  return out << '\n' << scenario.text;
}

// What it violates, as comments, and then the scenario. `waitlab run` replays the two together.
inline std::ostream& operator<<(std::ostream& out, const Run& run) {
  for (const Run::Finding& it : run.findings) {
    if (it.verdict.outcome != Verdict::Outcome::kViolated) continue;
    out << "\n# " << it.property << ": "
        << it.verdict.reason.substr(0, it.verdict.reason.find('\n'));
  }
  return out << run.scenario;
}

// Schedules of one scenario.
inline rc::Gen<Scenario> schedules(const Host& host, const Scenario& scenario) {
  return [=](rc::Random random, int /*size*/) {
    return rc::shrinkable::shrinkRecur(
        host.schedule(scenario, random.next()),
        [](const Scenario& it) { return rc::seq::fromContainer(simpler_schedules(it)); });
  };
}

// Scenarios, each with a schedule.
inline rc::Gen<Scenario> scenarios(const Host& host, const std::string& focus = "run") {
  const auto shrink = [host](const Scenario& it) {
    const auto smaller = rc::seq::fromContainer(simpler_scenarios(it));
    // Taking a line out shifts every step after it, so the old schedule seldom fits as it is.
    const uint64_t try_count = simpler_schedules(it).empty() ? 0 : 32;
    const auto rescheduled = rc::seq::mapcat(smaller, [host, try_count](const Scenario& candidate) {
      return rc::seq::map(rc::seq::range<uint64_t>(0, try_count),
                          [=](uint64_t seed) { return host.schedule(candidate, seed); });
    });
    return rc::seq::concat(rc::seq::fromContainer(simpler_schedules(it)), smaller, rescheduled);
  };
  return [=](rc::Random random, int /*size*/) {
    const Scenario plain = host.generate(random.next(), focus);
    return rc::shrinkable::shrinkRecur(host.schedule(plain, random.next()), shrink);
  };
}

// Of a Run: no property is violated.
MATCHER(ViolatesNothing, negation ? "violates a property" : "violates no property") {
  return std::none_of(arg.findings.begin(), arg.findings.end(), [](const Run::Finding& it) {
    return it.verdict.outcome == Verdict::Outcome::kViolated;
  });
}

MATCHER_P2(HasVerdict, property, outcome,
           std::string(negation ? "does not find " : "finds ") + property +
               (outcome == Verdict::Outcome::kHeld ? " held" : " violated")) {
  for (const Run::Finding& it : arg.findings) {
    if (it.property != property) continue;
    if (it.verdict.outcome == Verdict::Outcome::kUnchecked) {
      *result_listener << "which leaves it unchecked: " << it.verdict.reason;
    }
    return it.verdict.outcome == outcome;
  }
  ADD_FAILURE() << "there is no property " << property;
  return false;
}

// Of a Run. A property that is unchecked neither holds nor is violated.
inline auto Holds(const std::string& property) {
  return HasVerdict(property, Verdict::Outcome::kHeld);
}
inline auto Violates(const std::string& property) {
  return HasVerdict(property, Verdict::Outcome::kViolated);
}

}  // namespace waitlab::testbed

// EXPECT_THAT for the inside of a rapidcheck property.
#define WAITLAB_RC_ASSERT_THAT(run, matcher)                                                     \
  do {                                                                                           \
    const ::waitlab::testbed::Run& waitlab_run = (run);                                          \
    if (!::testing::Value(waitlab_run, matcher)) RC_FAIL(::testing::PrintToString(waitlab_run)); \
  } while (false)
