// An incident in a DBA's words: this statement, from this application, waited for that one.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <ostream>

#include "hooks/attribute/incident.h"
#include "report/statements.h"

namespace waitlab::report {

// Names backends and statements as the notes do.
Captions captions_from(const TraceNotes& notes);

// A view of its four parts, which must outlive it. For a trace without notes, it says very little.
struct IncidentReport {
  const TraceNotes& notes;
  const Incident& incident;
  const NameTable& names;
  const Captions& captions;

  // These print nothing if there is nothing to say.
  void print_recordings(std::ostream& out) const;
  void print_stuck(std::ostream& out) const;
  void print_blockers(std::ostream& out) const;
  void print_background(std::ostream& out) const;

  // "pid 7 (checkout, alice@shop)".
  [[nodiscard]] std::string who(int32_t pid, int64_t at_ns) const;
  // "2025-03-01 12:00:00.123 UTC", or "" outside a recording.
  [[nodiscard]] std::string when(int64_t at_ns) const;
  // The statement that `pid` was running or had last run, on one line, or "".
  [[nodiscard]] std::string sql(int32_t pid, int64_t at_ns) const;
  // "on public.t, held by pid 8 (batch, bob@shop)".
  [[nodiscard]] std::string cause(const Blockage& blockage) const;

  // Adds `stuck`, `blockers`, `background` and `recordings`, each with at most `limit` entries.
  void add_json(nlohmann::ordered_json& document, size_t limit) const;
  // Adds who `pid` was and its SQL, with null for what the notes do not say.
  void add_backend_json(nlohmann::ordered_json& object, int32_t pid, int64_t at_ns) const;
  [[nodiscard]] nlohmann::ordered_json blockage_json(const Blockage& blockage) const;
};

}  // namespace waitlab::report
