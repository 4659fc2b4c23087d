#include "report/incident_report.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <utility>

#include "report/json.h"
#include "report/text.h"

namespace waitlab::report {
namespace {

constexpr size_t kStuckShownMax = 10;
constexpr size_t kBlockersShownMax = 5;
constexpr size_t kBlockedShownMax = 5;
constexpr size_t kBackgroundWaitsShownMax = 4;
constexpr size_t kSqlInTableBytesMax = 60;
constexpr size_t kSqlOnLineBytesMax = 200;

std::string on_one_line(std::string_view sql, size_t bytes_max) {
  std::string line(sql);
  std::ranges::replace_if(line, absl::ascii_isspace, ' ');
  absl::RemoveExtraAsciiWhitespace(&line);
  if (line.size() <= bytes_max) return line;
  // Not in the middle of a character.
  while (bytes_max > 0 && (line[bytes_max] & 0xC0) == 0x80) --bytes_max;
  return line.substr(0, bytes_max) + "...";
}

std::string backend_caption(int32_t pid, const TraceNotes::Backend& backend) {
  std::string about = backend.user.empty() ? backend.type : backend.user + "@" + backend.database;
  if (!backend.application.empty()) about = backend.application + ", " + about;
  return "pid " + std::to_string(pid) + " (" + about + ")";
}

std::string relation_name(const TraceNotes& notes, RelationKey relation) {
  const auto found = notes.relations.find(relation);
  if (found != notes.relations.end()) return found->second;
  return absl::StrFormat("relation %d of database %d", relation.second, relation.first);
}

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

void print_detail(std::ostream& out, const std::string& label, const std::string& text) {
  if (!text.empty()) out << printable(label + text) << '\n';
}

void print_remainder(std::ostream& out, const char* indent, size_t count, size_t shown_count) {
  if (count <= shown_count) return;
  out << indent << "and " << format_count(count - shown_count) << " more; --format json has all.\n";
}

}  // namespace

Captions captions_from(const TraceNotes& notes) {
  Captions captions;
  for (const auto& [place, backend] : notes.backends) {
    captions.backends[place.first] = backend_caption(place.first, backend);
  }
  for (const auto& [id, sql] : notes.queries) {
    if (!sql.empty()) captions.statements[id] = on_one_line(sql, kSqlInTableBytesMax);
  }
  return captions;
}

std::string IncidentReport::who(int32_t pid, int64_t at_ns) const {
  const TraceNotes::Backend* backend = notes.backend_at(pid, at_ns);
  if (backend != nullptr) return backend_caption(pid, *backend);
  return pid == 0 && !notes.recordings.empty() ? "a prepared transaction" : captions.backend(pid);
}

std::string IncidentReport::when(int64_t at_ns) const {
  if (notes.recordings.empty()) return "";
  auto it = notes.recordings.upper_bound(at_ns);
  if (it != notes.recordings.begin()) --it;
  const absl::Time time =
      absl::FromUnixMicros(it->second.unix_us) + absl::Nanoseconds(at_ns - it->second.at_ns);
  return absl::FormatTime("%Y-%m-%d %H:%M:%E3S UTC", time, absl::UTCTimeZone());
}

std::string IncidentReport::sql(int32_t pid, int64_t at_ns) const {
  return on_one_line(notes.sql_at(pid, at_ns), kSqlOnLineBytesMax);
}

std::string IncidentReport::cause(const Blockage& blockage) const {
  const TraceNotes::Lock& lock = *blockage.lock;
  std::string text = lock.relation ? "on " + relation_name(notes, *lock.relation) : "";
  if (!lock.blocker) return text;
  return text + (text.empty() ? "" : ", ") + (lock.blocker_holds ? "held by " : "queued behind ") +
         who(*lock.blocker, blockage.noted_ns);
}

void IncidentReport::print_recordings(std::ostream& out) const {
  for (const auto& [at_ns, recording] : notes.recordings) {
    out << "Recorded on PostgreSQL " << printable(recording.server) << " from " << when(at_ns)
        << (recording.end ? ", for " + format_duration(recording.end->at_ns - at_ns) : "") << ".\n";
  }
}

void IncidentReport::print_stuck(std::ostream& out) const {
  if (!incident.stuck.empty()) out << "\nStill stuck when the trace ended\n";
  for (const StuckRequest& stuck : first_items(incident.stuck, kStuckShownMax)) {
    std::string state = "running";
    if (stuck.wait != nullptr) {
      const Row& wait = stuck.wait->row;
      state = wait.scope == Scope::kIdleInTransaction ? "idle in transaction"
                                                      : "waiting for " + names[wait.name].label();
    }
    if (stuck.blockage != nullptr) state += " " + cause(*stuck.blockage);
    print_detail(out, "  " + format_duration(stuck.age_ns) + " so far in ",
                 who(stuck.pid, stuck.at_ns) + ", " + state);
    std::string text = sql(stuck.pid, stuck.at_ns);
    if (text.empty() && stuck.wait != nullptr && stuck.wait->query_id != 0) {
      text = captions.statement(Bucket::kStatement, stuck.wait->query_id);
    }
    print_detail(out, "    ", text);
  }
  print_remainder(out, "  ", incident.stuck.size(), kStuckShownMax);
}

void IncidentReport::print_blockers(std::ostream& out) const {
  if (!incident.blockers.empty()) out << "\nWho blocked whom, as each lock wait began\n";
  for (const Blocker& blocker : first_items(incident.blockers, kBlockersShownMax)) {
    print_detail(out, "  " + who(blocker.pid, blocker.noted_ns),
                 " caused " + count_of(blocker.blocked.size(), "wait") + ", of " +
                     format_duration(blocker.blocked_ns) + " in all");
    print_detail(out, "    its latest statement: ", on_one_line(blocker.sql, kSqlOnLineBytesMax));
    for (const Blockage* it : first_items(blocker.blocked, kBlockedShownMax)) {
      print_detail(out, "    at " + when(it->lock->since_ns) + ", " + who(it->pid, it->noted_ns),
                   (it->is_unfinished ? " has waited " : " waited ") +
                       format_duration(it->duration_ns()) + " " + cause(*it));
      print_detail(out, "      ", sql(it->pid, it->noted_ns));
    }
    print_remainder(out, "    ", blocker.blocked.size(), kBlockedShownMax);
  }
  print_remainder(out, "  ", incident.blockers.size(), kBlockersShownMax);
}

void IncidentReport::print_background(std::ostream& out) const {
  Table table("llrr", {"process", "wait", "calls", "total"});
  int64_t idle_ns = 0;
  for (const BackgroundWaits& of_type : incident.background) {
    std::string type = of_type.type;
    for (const WaitSum& sum : first_items(of_type.waits, kBackgroundWaitsShownMax)) {
      table.add_row({std::exchange(type, ""), names[sum.name].label(), format_count(sum.calls),
                     format_duration(sum.total_ns)});
    }
    idle_ns += of_type.idle_ns;
  }
  if (table.empty() && idle_ns == 0) return;
  out << "\nBackground processes, and backends as they start or exit\n";
  if (!table.empty()) table.print(out, "  ");
  if (idle_ns != 0) out << "  They were idle for " << format_duration(idle_ns) << " in all.\n";
}

void IncidentReport::add_backend_json(Json& object, int32_t pid, int64_t at_ns) const {
  static const TraceNotes::Backend kUnknown;
  const TraceNotes::Backend* found = notes.backend_at(pid, at_ns);
  const TraceNotes::Backend& backend = found != nullptr ? *found : kUnknown;
  object.update({{"pid", pid},
                 {"backend_type", text_or_null(backend.type)},
                 {"user", text_or_null(backend.user)},
                 {"database", text_or_null(backend.database)},
                 {"application", text_or_null(backend.application)},
                 {"sql", text_or_null(notes.sql_at(pid, at_ns))}});
}

Json IncidentReport::blockage_json(const Blockage& blockage) const {
  const TraceNotes::Lock& lock = *blockage.lock;
  Json blocker;
  if (lock.blocker) add_backend_json(blocker, *lock.blocker, blockage.noted_ns);
  return {{"mode", lock.mode},
          {"relation", lock.relation ? Json(relation_name(notes, *lock.relation)) : Json()},
          {"started_at", when(lock.since_ns)},
          {"duration_ns", blockage.duration_ns()},
          {"unfinished", blockage.is_unfinished},
          {"blocker", blocker},
          {"blocker_holds", lock.blocker_holds}};
}

void IncidentReport::add_json(Json& document, size_t limit) const {
  document["stuck"] = json_list(first_items(incident.stuck, limit), [&](const StuckRequest& it) {
    const bool has_id = it.wait != nullptr && it.wait->query_id != 0;
    Json stuck = {{"age_ns", it.age_ns},
                  {"started_at", text_or_null(when(it.at_ns - it.age_ns))},
                  {"wait", it.wait != nullptr ? Json(names[it.wait->row.name].label()) : Json()},
                  {"query_id", has_id ? query_id_json(it.wait->query_id) : Json()},
                  {"lock", it.blockage != nullptr ? blockage_json(*it.blockage) : Json()}};
    add_backend_json(stuck, it.pid, it.at_ns);
    return stuck;
  });
  document["blockers"] = json_list(first_items(incident.blockers, limit), [&](const Blocker& it) {
    Json blocker;
    add_backend_json(blocker, it.pid, it.noted_ns);
    blocker["blocked_ns"] = it.blocked_ns;
    blocker["blocked"] = json_list(first_items(it.blocked, limit), [&](const Blockage* blockage) {
      Json blocked = {{"lock", blockage_json(*blockage)}};
      add_backend_json(blocked, blockage->pid, blockage->noted_ns);
      return blocked;
    });
    return blocker;
  });
  const auto wait_json = [&](const WaitSum& sum) -> Json {
    return {{"wait", names[sum.name].label()}, {"calls", sum.calls}, {"total_ns", sum.total_ns}};
  };
  document["background"] =
      json_list(first_items(incident.background, limit), [&](const BackgroundWaits& it) -> Json {
        return {{"backend_type", text_or_null(it.type)},
                {"idle_ns", it.idle_ns},
                {"waits", json_list(first_items(it.waits, limit), wait_json)}};
      });
  document["recordings"] = json_list(notes.recordings, [&](const auto& entry) -> Json {
    const TraceNotes::Recording& it = entry.second;
    return {{"server", it.server},
            {"started_at", when(it.at_ns)},
            {"duration_ns", it.end ? Json(it.end->at_ns - it.at_ns) : Json()}};
  });
}

}  // namespace waitlab::report
