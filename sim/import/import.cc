#include "sim/import/import.h"

#include <absl/strings/str_cat.h>

#include <bit>

#include "hooks/trace/trace_notes.h"
#include "sim/import/client_writer.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"

namespace waitlab::sim::import {
namespace {

[[noreturn]] void refuse_size(const char* limit) {
  throw InputError(absl::StrCat("its scenario would be over the limit of ", limit,
                                "; choose less with --pid, --from, --to or --over"));
}

std::vector<uint32_t> codes_of(const NameTable& names, Imported& imported) {
  std::vector<uint32_t> codes(names.size());
  for (NameId id = 0; id < names.size(); ++id) {
    if (names[id].kind != RecordKind::kWait) continue;
    try {
      codes[id] = imported.scenario.events.code_of(names[id].label());
    } catch (const InputError&) {
      codes[id] = imported.scenario.events.code_of("Extension:" + names[id].label());
      imported.assumptions.insert(
          "An event that PostgreSQL 18 lacks is an Extension event with its whole name.");
    }
  }
  return codes;
}

// Markers can come in an order that no statement of one kind would write.
void make_playable(Occurrence& occurrence) {
  static const Scenario kBlank;
  const Statement statement = {.kind = occurrence.kind};
  for (Item& it : occurrence.items) {
    if (objection(kBlank, statement, {it.stage, action::Wait{}}) == nullptr) continue;
    it.stage = Stage::kExecute;
    it.visit = 0;
  }
  std::erase_if(occurrence.items, [&](const Item& it) {
    return (it.kind == Item::Kind::kCommit || it.kind == Item::Kind::kRollback) &&
           occurrence.kind != StatementKind::kCall;
  });
  const auto place = [](const Item& it) { return std::pair(it.stage, it.visit); };
  if (!std::ranges::is_sorted(occurrence.items, {}, place))
    std::ranges::stable_sort(occurrence.items, {}, place);
}

Story read_story(const NameTable& names, std::span<const Row> rows, Assumptions& assumptions) {
  const bool is_worker = std::ranges::count(rows, RecordKind::kWorkerStart, &Row::kind) != 0;
  if (is_worker) assumptions.insert("A parallel worker is a client of its own.");
  if (uint64_t(rows.back().seq) - uint64_t(rows[0].seq) != rows.size() - 1) {
    assumptions.insert("Where records are missing, those on either side follow each other.");
  }
  const bool has_scopes = rows[0].scope != Scope::kNone && !is_worker;
  Story story = (has_scopes ? read_by_scopes : read_by_markers)(names, rows, assumptions);
  std::ranges::for_each(story.occurrences, make_playable);
  const auto has_wait = [](std::span<const Row> some) {
    return std::ranges::any_of(some, &Row::is_wait);
  };
  if (has_wait(rows.first(story.first_row)) || has_wait(rows.subspan(story.end_row))) {
    assumptions.insert(
        "Waits before a backend's first whole message, and as it exits, are left out.");
  }
  return story;
}

bool shows_client(const Row& row) {
  return is_reference_marker(row.kind) || row.scope == Scope::kIdle ||
         row.scope == Scope::kIdleInTransaction;
}

void write_process(std::span<const Row> rows, std::span<const uint32_t> events, Actor& process) {
  process.is_client = false;
  for (const Row& row : rows) {
    if (!row.is_wait()) continue;
    const int64_t duration_ns = std::clamp<int64_t>(row.value, 0, kDurationNsMax);
    process.process_steps.emplace_back(process::Wait{events[row.name], Duration::of(duration_ns)});
  }
}

// A scenario has the transactions' own WAL waits as lines, and the model adds markers to each ring.
void choose_settings(const Trace& trace, Settings& settings) {
  constexpr size_t kRingRecordsMax = 1 << 20;
  settings.synchronous_commit = 0;
  for (const BackendTrace& backend : trace.backends) {
    const size_t wanted = std::min(std::bit_ceil(3 * backend.rows.size()), kRingRecordsMax);
    settings.ring_records = std::max(settings.ring_records, static_cast<uint32_t>(wanted));
  }
}

// `text` as comment lines, the first of which begins with `start`.
std::string comment(const char* start, std::string_view text) {
  constexpr size_t kColumns = 100;
  std::string lines = start;
  size_t line_start = 0;
  for (const std::string_view word : split(text, std::string_view(" \t\r\n\0", 5))) {
    if (lines.size() - line_start + word.size() >= kColumns) {
      line_start = lines.size() + 1;
      lines += "\n#  ";
    }
    lines.append(" ").append(word);
  }
  return lines + '\n';
}

}  // namespace

Imported import_trace(const Trace& trace) {
  if (trace.backends.size() > kActorsMax) refuse_size("200 clients and processes");
  Imported imported;
  Scenario& scenario = imported.scenario;
  imported.events = codes_of(trace.names, imported);
  choose_settings(trace, scenario.settings);

  Repertoire repertoire;
  std::vector<Story> stories(trace.backends.size());
  std::vector<std::vector<uint32_t>> statements(stories.size());
  for (size_t index = 0; index < stories.size(); ++index) {
    const BackendTrace& backend = trace.backends[index];
    const auto earlier = std::span(trace.backends).first(index);
    const auto recording = std::ranges::count(earlier, backend.pid, &BackendTrace::pid);
    Actor& actor = scenario.actors.emplace_back(Actor{absl::StrCat("pid", backend.pid)});
    if (recording != 0) absl::StrAppend(&actor.name, "_", recording + 1);
    if (std::ranges::any_of(backend.rows,
                            [](const Row& it) { return it.duration_ns() > kDurationNsMax; })) {
      imported.assumptions.insert("A wait of over an hour lasts an hour.");
    }
    if (std::ranges::none_of(backend.rows, shows_client)) {
      write_process(backend.rows, imported.events, actor);
      imported.played.push_back({0, backend.rows.size()});
      continue;
    }
    stories[index] = read_story(trace.names, backend.rows, imported.assumptions);
    statements[index] = repertoire.learn(stories[index]);
    imported.played.push_back({stories[index].first_row, stories[index].end_row});
  }
  for (uint32_t index = 0; index < stories.size(); ++index) {
    if (!scenario.actors[index].is_client) continue;
    write_client({index, stories[index], statements[index], imported.events}, repertoire,
                 scenario.actors[index]);
  }
  repertoire.write(imported.events, scenario);
  if (scenario.statements.size() > kBuiltInStatementCount + kStatementsMax)
    refuse_size("20,000 statements");
  imported.assumptions.insert(
      "A planned statement is a select, or an update if an Execute ends its executor.");
  return imported;
}

std::string print_imported(const Imported& imported, const Trace& trace) {
  constexpr size_t kSqlBytesMax = 300;
  std::string text = "# Imported from a trace. These are assumed:\n";
  for (const std::string_view assumption : imported.assumptions) text += comment("# -", assumption);
  for (const Statement& it : imported.scenario.statements) {
    if (!trace.notes || !it.query_id || it.name.find('_') != std::string::npos) continue;
    const auto sql = trace.notes->queries.find(*it.query_id);
    if (sql == trace.notes->queries.end()) continue;
    text +=
        comment("#", absl::StrCat(it.name, ": ", std::string(sql->second.substr(0, kSqlBytesMax))));
  }
  text += print_scenario(imported.scenario);
  if (text.size() > kScenarioBytesMax) refuse_size("4 MiB");
  size_t line_count = 0;
  for (size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos;
       start = end + 1) {
    if (end - start > kScenarioLineBytesMax) refuse_size("4,096 bytes in a line");
    if (++line_count > kScenarioLinesMax) refuse_size("100,000 lines");
  }
  return text;
}

}  // namespace waitlab::sim::import
