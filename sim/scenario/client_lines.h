// A client's lines in the order in which it does them, and the series that give their durations.
#pragma once

#include <map>

#include "sim/scenario/scenario.h"
#include "sim/scenario/series_cursor.h"

namespace waitlab::sim {

// Goes round loops. One that lacks its `end` takes in the rest of the lines.
class ClientLines {
 public:
  ClientLines() = default;
  explicit ClientLines(std::span<const ClientStep> lines) : rest_(lines) {}

  // Null after the last. Never a `loop`, an `end` or a `series`.
  const ClientStep* next();
  // REQUIRES: it is in no loop.
  [[nodiscard]] std::span<const ClientStep> rest() const { return rest_; }

 private:
  struct Loop {
    std::span<const ClientStep> body;  // And all that follows it.
    uint32_t laps_left;
  };

  void end_lap();

  std::span<const ClientStep> rest_;
  std::vector<Loop> loops_;
};

// For the parser: takes each line of one client, and throws InputError for a bad loop.
class LoopCheck {
 public:
  void take(const ClientStep& step);

 private:
  std::vector<uint64_t> laps_ = {1};  // How often a line is done, at each depth.
  uint64_t line_count_ = 0;
};

// One client's series, each with how far it has been used.
class SeriesSet {
 public:
  SeriesSet() = default;
  explicit SeriesSet(const Actor& client);

  // As SeriesCursor does. A series that this client lacks is empty.
  std::optional<int64_t> next(const std::string& name, int64_t stated_ns);
  [[nodiscard]] std::span<const int64_t> lengths_of(const std::string& name) const;

 private:
  struct Series {
    std::vector<int64_t> lengths;
    SeriesCursor cursor;
  };

  std::map<std::string, Series> series_;
};

// The same doings with no loop, and with each pause and split at its own length. Series come last.
std::vector<ClientStep> spelt_out(const Actor& client);

}  // namespace waitlab::sim
