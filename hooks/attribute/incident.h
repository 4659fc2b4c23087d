// What a trace's notes add to its records: who is still stuck, and who blocked whom.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "hooks/attribute/attribution.h"
#include "hooks/trace/trace_notes.h"
#include "hooks/trace/trace_source.h"

namespace waitlab {

// A wait for a heavyweight lock. Its blockers are those of the moment at which it was noted.
struct Blockage {
  int32_t pid = 0;
  int64_t noted_ns = 0;
  const TraceNotes::Lock* lock = nullptr;
  int64_t until_ns = 0;
  bool is_unfinished = false;
  // The wait at the head of the chain, whose blocker was not itself waiting. It may be this one.
  const Blockage* head = nullptr;

  [[nodiscard]] int64_t duration_ns() const { return until_ns - lock->since_ns; }
};

// A process that others queued behind, while it had one statement as its latest.
struct Blocker {
  int32_t pid = 0;
  int64_t noted_ns = 0;
  std::string_view sql;
  int64_t blocked_ns = 0;
  std::vector<const Blockage*> blocked;  // The longest first.
};

// A request that had not ended when the trace was taken.
struct StuckRequest {
  int32_t pid = 0;
  int64_t at_ns = 0;
  int64_t age_ns = 0;  // Without a recording's notes, only that of its current wait.
  const TraceNotes::UnfinishedWait* wait = nullptr;  // Null if it was running.
  const Blockage* blockage = nullptr;
};

// The waits of one type of process outside any client's request.
struct BackgroundWaits {
  std::string type;            // Empty if the trace does not say.
  std::vector<WaitSum> waits;  // The longest first, without those for work to arrive.
  int64_t wait_ns = 0;
  int64_t idle_ns = 0;
};

// It points into the notes and into itself, so it may be moved but not copied.
struct Incident {
  TraceNotes::Timeline<Blockage> blockages;
  // Each list has the worst first. The first two have only what lasted longer than the threshold.
  std::vector<Blocker> blockers;
  std::vector<StuckRequest> stuck;
  std::vector<BackgroundWaits> background;

  // The one that this wait of `pid` was part of, or null.
  [[nodiscard]] const Blockage* blockage_of(int32_t pid, const Row& wait) const;
};

class IncidentScan final : public RowSink {
 public:
  // Both must outlive this object, and the notes its result.
  IncidentScan(const TraceNotes& notes, const NameTable& names) : notes_(notes), names_(names) {}

  void take(int32_t pid, const Row& row) override;
  void end_backend(int32_t pid) override;
  Incident finish(int64_t over_ns) &&;

 private:
  Blockage* take_lock_wait(int32_t pid, const Row& wait);
  void find_stuck(int64_t over_ns);
  void find_heads();
  void find_blockers(int64_t over_ns);
  void sum_background();

  const TraceNotes& notes_;
  const NameTable& names_;
  Incident incident_;
  int64_t latest_ns_ = 0;                               // Of the current backend's rows.
  std::unordered_map<int32_t, int64_t> latest_by_pid_;  // Only where a wait was unfinished.
  std::map<std::pair<std::string_view, NameId>, WaitSum> background_;
};

}  // namespace waitlab
