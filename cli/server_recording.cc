#include "cli/server_recording.h"

#include <algorithm>
#include <set>
#include <utility>

#include "hooks/trace/decimal.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/note_line.h"
#include "hooks/trace/row_parser.h"

namespace waitlab::cli {
namespace {

// If this program stops reading for so long, the server ends the recording.
constexpr const char* kLeaseSeconds = "15";

// The schema of the recording functions. A superuser needs no extension in this database: the
// session declares them for itself.
std::string find_recording_functions(ServerConnection& connection) {
  if (connection.value("SELECT name FROM pg_settings WHERE name = 'pg_waitlab.capture'").empty()) {
    throw InputError(
        "this server has not loaded pg_waitlab; add it to shared_preload_libraries "
        "and restart the server");
  }
  std::string schema = connection.value(
      "SELECT pronamespace::regnamespace::text FROM pg_proc JOIN pg_namespace n ON n.oid = "
      "pronamespace WHERE proname = 'pg_waitlab_recording_begin' AND probin = 'pg_waitlab' AND "
      "nspname NOT LIKE 'pg\\_temp\\_%'");
  if (!schema.empty()) return schema;
  if (connection
          .value("SELECT 'yes' WHERE current_setting('is_superuser')::boolean AND NOT "
                 "current_setting('transaction_read_only')::boolean")
          .empty()) {
    throw InputError(
        "this database lacks pg_waitlab 0.2; have a superuser run CREATE EXTENSION "
        "pg_waitlab or ALTER EXTENSION pg_waitlab UPDATE, on the primary");
  }
  for (const std::string function : {"begin(boolean, integer)", "read()", "end()"}) {
    connection.value("CREATE FUNCTION pg_temp.pg_waitlab_recording_" + function +
                     " RETURNS SETOF bytea AS 'pg_waitlab' LANGUAGE c STRICT");
  }
  return "pg_temp";
}

}  // namespace

ServerRecording::ServerRecording(ServerConnection& connection, bool with_sql, Write write)
    : connection_(connection),
      write_(std::move(write)),
      schema_(find_recording_functions(connection)) {
  const std::string oid =
      connection.value("SELECT oid::text FROM pg_database WHERE datname = current_database()");
  database_ = static_cast<uint32_t>(parse_integer(oid).value_or(0));
  call("begin($1::boolean, $2::integer)", {with_sql ? "true" : "false", kLeaseSeconds});
}

void ServerRecording::read() {
  call("read()");
  // At once, because the table may be about to be dropped.
  if (std::exchange(has_new_relation_, false)) name_relations(connection_, database_);
}

// Connections to other databases come after the end, so that they are not in the recording.
void ServerRecording::end() {
  call("end()");
  name_relations(connection_, database_);
  std::set<uint32_t> databases;
  for (const auto& [relation, is_named] : is_named_) {
    if (relation.first != 0 && relation.first != database_) databases.insert(relation.first);
  }
  for (const uint32_t database : databases) {
    const std::string name = connection_.value(
        "SELECT datname FROM pg_database WHERE oid = $1::oid", {std::to_string(database)});
    if (name.empty()) continue;
    if (auto other = connection_.to_database(name)) name_relations(*other, database);
  }
}

uint64_t ServerRecording::unnamed_relation_count() const {
  return std::ranges::count_if(is_named_, [](const auto& entry) { return !entry.second; });
}

void ServerRecording::call(const std::string& function,
                           const std::vector<std::string>& parameters) {
  const std::string sql = "SELECT " + schema_ + ".pg_waitlab_recording_" + function;
  connection_.for_each_value(sql, parameters, [&](std::string_view lines) {
    write_(lines);
    while (!lines.empty()) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      lines.remove_prefix(std::min(lines.size(), line.size() + 1));
      if (line.starts_with("#@")) take_note(line.substr(2));
      // The row of an unfinished wait has no seq.
      if (!line.empty() && is_digit(line[0]) && line.find(",,") != line.find(',')) ++record_count_;
    }
  });
}

void ServerRecording::take_note(std::string_view text) {
  if (!text.starts_with(" lock ") && !text.starts_with(" end ")) return;
  const FileLine where{"the server's answer"};
  const Note note(text, where);
  if (note.kind() == "end") totals_ = note.as_end();
  if (note.has("relation") && is_named_.try_emplace(note.relation(), false).second) {
    has_new_relation_ = true;
  }
}

void ServerRecording::name_relations(ServerConnection& connection, uint32_t database) {
  for (auto& [relation, is_named] : is_named_) {
    if (is_named || (relation.first != database && relation.first != 0)) continue;
    // Unlike most ways to a name, this takes no lock on the relation.
    const std::string name = connection.value(
        "SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = "
        "$1::oid",
        {std::to_string(relation.second)});
    if (name.empty()) continue;
    is_named = true;
    NoteLine note("relation");
    write_(note.add("database", relation.first)
               .add("relation", relation.second)
               .add("name", name)
               .finish());
  }
}

}  // namespace waitlab::cli
