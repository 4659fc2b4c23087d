// Puts the beginnings and ends of waits in a log together.
#pragma once

#include <utility>

#include "sim/history/events.h"
#include "sim/live/server.h"

namespace waitlab::sim::live {

class WaitFollower {
 public:
  // Returns the wait that this entry ends, if any.
  std::optional<ServerWait> follow(const LoggedEntry& entry) {
    using enum EntryKind;
    ServerWait& wait = waits_[entry.thread];
    if (entry.kind == kStarted) wait = {.pid = static_cast<int32_t>(entry.value)};
    if (entry.kind != kWaitBegan && entry.kind != kWaitEnded && entry.kind != kExited) return {};
    wait.ended_ns = entry.time_ns;
    ServerWait ended = std::exchange(wait, {wait.pid, std::string(entry.text), entry.time_ns});
    return ended.event.empty() ? std::nullopt : std::optional(std::move(ended));
  }

  [[nodiscard]] std::vector<ServerWait> unfinished(int64_t now_ns) const {
    std::vector<ServerWait> waits;
    for (const ServerWait& it : waits_) {
      if (!it.event.empty()) waits.push_back({it.pid, it.event, it.began_ns, now_ns});
    }
    return waits;
  }

 private:
  std::array<ServerWait, kThreadsMax> waits_{};  // With no event, while there is none.
};

}  // namespace waitlab::sim::live
