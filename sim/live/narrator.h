// Puts what the runtime logged into words: names for its threads, and source lines for its
// addresses.
#pragma once

#include <map>

#include "sim/engine/account.h"
#include "sim/live/build/symboliser.h"
#include "sim/live/server.h"
#include "sim/live/threads.h"

namespace waitlab::sim::live {

class Narrator {
 public:
  explicit Narrator(const BuiltExtension& extension);

  // Fills in the text of a finding or a step.
  std::string expand(std::string_view text, const ThreadMap& threads);
  // One frame of a stack, or more if calls were inlined there.
  std::vector<std::string> describe_frame(const LoggedEntry& frame);
  // Its site lasts as long as this does.
  AccountLine describe_step(const LoggedEntry& step, const ThreadMap& threads);

 private:
  const Symboliser& symboliser();
  const SourcePlace& place_of(CodeOffset code);

  std::filesystem::path library_;
  std::filesystem::path sources_;
  std::optional<Symboliser> symboliser_;  // Most runs never need it.
  std::map<CodeOffset, SourcePlace> places_;
};

// Whether x86-64 could give the stale loads among these steps, or only weaker hardware. Returns a
// sentence, or nothing if no load was stale.
std::string hardware_needed(const std::vector<LoggedEntry>& entries, const ThreadMap& threads);

}  // namespace waitlab::sim::live
