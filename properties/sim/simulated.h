// A scenario, played on the model with the built-in recorder, and checked.
#pragma once

#include "sim/check/checker.h"
#include "sim/model/model_host.h"
#include "sim/scenario/parse.h"
#include "sim/subject/loader.h"

namespace waitlab::sim {

inline ModelHost& model_host() {
  static ModelHost host(load_subject(""));
  return host;
}

struct Simulated {
  explicit Simulated(const std::string& text) : Simulated(parse_scenario(text, "test")) {}
  explicit Simulated(Scenario played)
      : scenario(std::move(played)),
        run(model_host().play(scenario, {.keep_notes = true})),
        checker(scenario, model_host().features()),
        findings(checker.finish(run.history)) {}

  [[nodiscard]] const Judge& judge() const { return checker.traces()[0].judge; }
  [[nodiscard]] bool did(size_t client, const char* events) const {
    return run.history.lives()[client].order().find(events) != std::string::npos;
  }

  Scenario scenario;
  Run run;
  Checker checker;
  Findings findings;
};

inline size_t index_of_property(std::string_view name) {
  return std::ranges::find(properties(), name, &Property::name) - properties().begin();
}

}  // namespace waitlab::sim
