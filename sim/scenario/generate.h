// Scenarios from choices. Each first draws which features it will use at all and how much (swarm
// testing), since a mix of everything rarely goes deep into anything.
#pragma once

#include "sim/engine/choices.h"
#include "sim/scenario/scenario.h"

namespace waitlab::sim {

// Statements and clients: anything that the server model can do, valid or not.
Scenario generate_exchange(Choices& choices);

// For a generator that drops lines of an exchange: a name that no line has would not be printed.
void forget_unused_event_name(Scenario& scenario);

// An exchange, and now and then what drivers and heavy statements add to it.
Scenario generate_server_side(Choices& choices);

// A few clients that repeat such an exchange for a moment, on a machine of any kind.
Scenario generate_workload(Choices& choices);

// A scenario to search for bad schedules in.
Scenario generate_scenario(Choices& choices, Focus focus);

// Every sequence of up to `length` messages from a fixed alphabet, over statements that wait at
// every stage. Shorter ones come first.
inline constexpr uint32_t kExchangeAlphabetSize = 16;
uint64_t exchange_count(uint32_t length);
Scenario nth_exchange(uint64_t index);

}  // namespace waitlab::sim
