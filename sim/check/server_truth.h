// What a real server did, for properties that judge an extension by what its SQL functions return.
#pragma once

#include "sim/history/events.h"

namespace waitlab::sim {

// Why such a property has nothing to check in a run of the model.
inline constexpr const char* kNoRealServer = "no real server";

// The extension's clock may differ from the host's by rounding.
inline constexpr int64_t kClockSlackNs = 2000;

// One row of an answer, by the names of its columns.
class AnswerRow {
 public:
  AnswerRow(const Answer& answer, size_t index) : answer_(answer), values_(answer.rows[index]) {}

  // Empty if it is null, or there is no such column.
  [[nodiscard]] std::string text(std::string_view column) const;
  [[nodiscard]] int64_t integer(std::string_view column) const;
  // Of a column in units of so many nanoseconds.
  [[nodiscard]] int64_t duration_ns(std::string_view column, double unit_ns) const;
  // Such as "Lock:tuple".
  [[nodiscard]] std::string event() const {
    return text("wait_event_type") + ':' + text("wait_event");
  }

 private:
  const Answer& answer_;
  const std::vector<std::string>& values_;
};

// A row of a trace, as the reference patch's functions return it.
struct TraceRow {
  [[nodiscard]] bool is_wait() const { return !event.starts_with("Query:"); }
  [[nodiscard]] std::string name() const;

  int32_t pid;
  int64_t seq;
  int64_t timestamp_ns;
  std::string event;
  int64_t duration_ns;
};

// Whether the query is SELECT * FROM this view or function, with nothing after that.
bool reads_whole(const Answer& answer, std::string_view source);

// Nothing, unless the answer is a whole trace whose timestamps are of the server's steady clock.
std::vector<TraceRow> trace_rows(const Answer& answer);

class ServerTruth {
 public:
  void follow(const Answer& answer) { answers.push_back(&answer); }
  void follow(const ServerWait& wait) { waits_.push_back(&wait); }

  // Of one process, in order, from the server's start. REQUIRES: there is a run.
  [[nodiscard]] std::vector<const ServerWait*> waits_of(int32_t pid) const;

  const ServerRun* run = nullptr;  // Null for the model.
  std::vector<const Answer*> answers;
  bool has_fault_struck = false;

 private:
  std::vector<const ServerWait*> waits_;
};

// The host gives only the type and number of an event that an extension has named.
bool is_same_event(const ServerWait& wait, std::string_view reported);

}  // namespace waitlab::sim
