// What each client of a real server does in a run.
//
// A client takes its next cue whenever its backend has run out of input and is about to wait for
// more. So messages that are to be pipelined belong in one cue.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace waitlab::sim::live {

// A client's index is also the thread of whichever backend serves it.
inline constexpr uint32_t kClientsMax = 8;
// One more session sets the database up and inspects it. No fault strikes it.
inline constexpr uint32_t kChecker = kClientsMax;
inline constexpr uint32_t kSessionsMax = kChecker + 1;

enum class CueKind : uint8_t {
  kSend,         // Skipped, if the client has lost its connection.
  kPause,        // For the cue's duration.
  kHangUp,       // The next cue waits until the backend has exited.
  kConnect,      // Hangs up first, if need be. The bytes are the start-up message.
  kAside,        // Has the checker send the bytes, and waits for the answer. Skipped likewise.
  kCalm,         // No fault strikes this client from here on.
  kAwaitOthers,  // For the checker: until every client has run out of cues. It ends all faults.
};

struct Cue {
  CueKind kind = CueKind::kSend;
  std::string bytes;
  int64_t duration_ns = 0;
};

struct Script {
  std::vector<Cue>& operator[](uint32_t session) { return cues[session]; }
  const std::vector<Cue>& operator[](uint32_t session) const { return cues[session]; }

  std::array<std::vector<Cue>, kSessionsMax> cues;
  std::span<const char> attachment;  // For a module of ours: see waitlab_live_attachment.
};

}  // namespace waitlab::sim::live
