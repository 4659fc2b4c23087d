// Turns a scenario of real SQL into what its clients do.
#pragma once

#include "sim/history/events.h"
#include "sim/live/script.h"

namespace waitlab::sim::live {

struct Question {
  Answer::Role role = Answer::Role::kStep;
  std::string sql;  // Empty for a cue that is not one query.
};

struct AnnotatedScript {
  void add(uint32_t session, Cue cue, Question question = {}) {
    script[session].push_back(std::move(cue));
    questions[session].push_back(std::move(question));
  }
  void ask(uint32_t session, Question question);
  // Has the checker ask each, once the clients are done.
  void add_checks(const std::vector<std::string>& checks);

  Script script;
  std::array<std::vector<Question>, kSessionsMax> questions;  // One for each cue.
};

// Whether it has a step that only the stager can play.
bool needs_staging(const Scenario& scenario);

// `seed` is for pauses that are not fixed. REQUIRES: it needs no staging.
AnnotatedScript sql_script(const Scenario& scenario, uint64_t seed);

}  // namespace waitlab::sim::live
