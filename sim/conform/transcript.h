// One backend's trace as lines of text that the model and a real server must agree on.
#pragma once

#include <functional>
#include <optional>

#include "hooks/trace/trace.h"

namespace waitlab::sim {

struct Transcript {
  std::vector<std::string> lines;
  std::vector<size_t> rows;  // For each line, the index of its row.
};

// A wait's name in the model's spelling, or nothing if the wait is incidental.
using WaitNamer = std::function<std::optional<std::string>(const EventName&)>;

// Leaves out incidental waits, a MessageEnd that only they made necessary, all but the first of a
// run of equal client waits, and what a worker does before it joins its leader. Links become
// line numbers. A worker's link into its leader's ring needs the leader's transcript.
Transcript transcribe(const Trace& trace, const BackendTrace& backend, const WaitNamer& name_wait,
                      const std::function<std::string(int64_t)>& leaders_line = nullptr);

// The line of the row with this seq, counting from 0.
std::optional<size_t> line_of(const Transcript& transcript, const BackendTrace& backend,
                              int64_t seq);

// Empty if they are equal; otherwise the first difference, with a little of what surrounds it.
std::string first_difference(const std::vector<std::string>& model,
                             const std::vector<std::string>& server);

}  // namespace waitlab::sim
