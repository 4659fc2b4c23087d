// A run's trace, with the true cause of each row. The causes come from the history and from where
// each record lies in its ring, never from what a record says about its owner.
#pragma once

#include "sim/check/requests.h"
#include "sim/check/ring_read.h"
#include "sim/check/row_maker.h"

namespace waitlab::sim {

// Rows from `begin` up to `end` of one backend, by index, to take out of a trace.
struct Cut {
  size_t backend = 0;
  size_t begin = 0;
  size_t end = 0;
};

// A beginning, an end or a piece from the middle.
Cut draw_cut(const Trace& trace, Choices& choices);

struct Recording {
  struct Backend {
    uint32_t slot = 0;
    Tick ring = 0;  // When its ring began.
    // By row. Empty for a process, which runs no SQL and is not judged, and if there is an
    // obstacle.
    std::vector<Cause> causes;
    std::vector<std::pair<int64_t, Cause>> lost_markers;  // In order of seq, where that is certain.
    std::vector<Interval> lost;  // The stretches of its life whose records are not here.
    bool is_whole = true;        // Each request that began before `until` is here from end to end.
    Tick until = kNeverTick;
  };

  [[nodiscard]] Recording without(Cut cut) const;

  Trace trace;
  std::vector<Backend> backends;   // As in the trace.
  const char* obstacle = nullptr;  // Why some rows have no cause.
};

// Gathers the reads that a run's trace is made from, and hands them on in pieces.
class TraceKeeper {
 public:
  TraceKeeper(const Scenario& scenario, const Requests& requests)
      : scenario_(scenario),
        requests_(requests),
        row_maker_(scenario.events, backlog_.trace.names) {}

  void add(const RingRead& read);
  // A read found no ring in this slot.
  void end_ring(uint32_t slot);
  // A piece ends where a backend is idle, so that the rules say of it what they would of the whole.
  std::vector<Recording> take_pieces(bool takes_all);

 private:
  size_t backend_for(const RingRead& read, Tick ring);
  void add_causes(const RingRead& read, const RingRead::Match& match, size_t first_record,
                  size_t backend);
  // How many rows of a client's backend can go now. The last is its Idle marker.
  size_t rows_up_to_idle(size_t backend);
  [[nodiscard]] bool has_finished(const Recording::Backend& worker, const Recording& piece) const;
  // A backend whose last row stays goes on from there.
  void move_rows(size_t backend, size_t count, bool last_stays, Recording& piece);

  const Scenario& scenario_;
  const Requests& requests_;
  Recording backlog_;
  size_t row_count_ = 0;  // Added since the last piece.
  RowMaker row_maker_;
  std::vector<Recording> pieces_;
};

}  // namespace waitlab::sim
