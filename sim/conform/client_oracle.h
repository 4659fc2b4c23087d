// Judges a rule on a real server's trace by what the clients sent, without the model.
//
// A staged wait's name says which statement states it. Its charge must go to a statement that the
// client sent and that leads to that one. Executions of one statement are not told apart.
#pragma once

#include "sim/check/judge.h"
#include "sim/conform/player.h"

namespace waitlab::sim {

// The action of the program that a wait on the server stands for, if it was staged.
std::optional<uint32_t> staged_action(const EventName& name);

struct ClientScore {
  uint64_t wait_count = 0;  // Staged waits that the rule charged to anything.
  uint64_t wrong_count = 0;
};

ClientScore judge_by_what_was_sent(const Scenario& scenario, const stager::Program& program,
                                   const Performance& performance, const Rule& rule);

}  // namespace waitlab::sim
