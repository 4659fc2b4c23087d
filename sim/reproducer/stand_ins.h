// The real waits that stand in for stated ones. Each is one that a stock client can make a stock
// server have at that very stage.
#pragma once

#include <set>

#include "sim/scenario/scenario.h"

namespace waitlab::sim {

enum class StandIn : uint8_t {
  kSleep,
  kLongNotice,
  kSpill,
  kNotifications,
  kLongAbort,
  kInvalidation,
};

// Nothing for a line that is no wait, or whose wait has no stand-in.
std::optional<StandIn> stand_in_for(const Action& action);
std::optional<StandIn> stand_in_for(const client::CatchUp& interrupt);
std::set<StandIn> stand_ins_of(const Scenario& scenario);

// For the account: how it is brought about, and what it shows as.
const char* explanation_of(StandIn stand_in);

// An abort record is long only if the transaction is. So a statement that makes it long, the
// ballast, goes into each Query ahead of one that waits as it aborts. Returns its index, or kNobody
// if none is needed. Throws InputError if such a statement is run in any other way.
uint32_t add_ballast(Scenario& scenario);

// What the server will do: each wait has its stand-in's event, and so have the other waits that it
// takes to bring that one about.
Scenario with_real_events(Scenario scenario);

// Whether a server will have this wait of the model's, and if so whether it will be as long.
enum class Likeness : uint8_t { kNone, kEvent, kEventAndLength };
Likeness likeness_of(std::string_view event);

}  // namespace waitlab::sim
