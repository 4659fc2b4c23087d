#include "report/page/incident.h"

#include "report/json.h"
#include "report/page/timeline.h"

namespace waitlab::report {
namespace {

// A stretch of one process's time, and who that was at `noted_ns`.
Json stretch_json(const ExplainReport& report, int32_t pid, int64_t noted_ns, TimeRange range) {
  const IncidentReport incident = incident_of(report);
  return {{"pid", pid},
          {"who", incident.who(pid, noted_ns)},
          {"sql", incident.notes.sql_at(pid, noted_ns)},
          {"start", range.begin_ns},
          {"end", range.end_ns}};
}

}  // namespace

Json incident_json(const ExplainReport& report, int64_t origin_ns) {
  const auto clock_json = [&](const auto& entry) {
    return Json::array({entry.second.at_ns - origin_ns, entry.second.unix_us});
  };
  const auto stuck_json = [&](const StuckRequest& it) {
    Json stuck = stretch_json(report, it.pid, it.at_ns,
                              {it.at_ns - it.age_ns - origin_ns, it.at_ns - origin_ns});
    if (it.wait != nullptr) stuck["wait"] = report.trace.names[it.wait->row.name].label();
    stuck["blockage"] = blockage_link_json(report, it.blockage);
    return stuck;
  };
  const auto blocker_json = [&](const Blocker& it) {
    const Blockage& longest = *it.blocked.at(0);
    const TimeRange range = {longest.lock->since_ns - origin_ns, longest.until_ns - origin_ns};
    Json blocker = stretch_json(report, it.pid, it.noted_ns, range);
    blocker.update({{"wait_count", it.blocked.size()},
                    {"blocked_ns", it.blocked_ns},
                    {"longest", stretch_json(report, longest.pid, longest.noted_ns, range)}});
    return blocker;
  };
  const Incident& incident = report.incident;
  return {{"clocks", json_list(incident_of(report).notes.recordings, clock_json)},
          {"stuck", json_list(first_items(incident.stuck, kListedMax), stuck_json)},
          {"stuck_count", incident.stuck.size()},
          {"blockers", json_list(first_items(incident.blockers, kListedMax), blocker_json)},
          {"blocker_count", incident.blockers.size()}};
}

Json blockage_link_json(const ExplainReport& report, const Blockage* blockage) {
  if (blockage == nullptr || !blockage->lock->blocker) return {};
  const IncidentReport incident = incident_of(report);
  const int32_t blocker = *blockage->lock->blocker;
  return {{"cause", incident.cause(*blockage)},
          {"blocker", blocker},
          {"blocker_sql", incident.notes.sql_at(blocker, blockage->noted_ns)}};
}

Json unfinished_wait_json(const ExplainReport& report, const BackendTrace& backend,
                          int64_t origin_ns) {
  const TraceNotes& notes = incident_of(report).notes;
  const auto found = notes.unfinished_waits.find(backend.pid);
  if (found == notes.unfinished_waits.end()) return {};
  const Row& wait = found->second.row;
  // A later poll may have seen it end.
  if (!backend.rows.empty() && backend.rows.back().timestamp_ns > range_of(wait).begin_ns)
    return {};
  return {{"name", report.trace.names[wait.name].label()},
          {"start", range_of(wait).begin_ns - origin_ns},
          {"end", wait.timestamp_ns - origin_ns},
          {"sql", notes.sql_at(backend.pid, wait.timestamp_ns)},
          {"blockage", blockage_link_json(report, report.incident.blockage_of(backend.pid, wait))}};
}

}  // namespace waitlab::report
