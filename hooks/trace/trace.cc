#include "hooks/trace/trace.h"

#include <array>

namespace waitlab {
namespace {

constexpr std::array<std::string_view, static_cast<size_t>(RecordKind::kOtherMarker) + 1>
    kMarkerNames = {"",
                    "QueryStart",
                    "ExecStart",
                    "ExecEnd",
                    "UtilityStart",
                    "UtilityEnd",
                    "TxnCommit",
                    "TxnAbort",
                    "Idle",
                    "IdleInTransaction",
                    "ParseComplete",
                    "BindComplete",
                    "CommandComplete",
                    "ErrorResponse",
                    "MessageEnd",
                    "SessionEnd",
                    "WorkerStart",
                    "CursorStart",
                    ""};

constexpr std::array<std::string_view, static_cast<size_t>(Scope::kWorker) + 1> kScopeNames = {
    "",        "unknown", "background", "idle",  "idle in transaction", "parse", "plan",
    "execute", "commit",  "message",    "worker"};

RecordKind kind_of(std::string_view type, std::string_view event) {
  if (type != kMarkerType) return RecordKind::kWait;
  for (size_t kind = 1; kind < kMarkerNames.size(); ++kind) {
    if (kMarkerNames[kind] == event) return static_cast<RecordKind>(kind);
  }
  return RecordKind::kOtherMarker;
}

}  // namespace

std::string_view marker_name(RecordKind kind) { return kMarkerNames.at(static_cast<size_t>(kind)); }

std::string_view scope_name(Scope scope) { return kScopeNames.at(static_cast<size_t>(scope)); }

NameId NameTable::intern(std::string_view type, std::string_view event) {
  // The length keeps ("a:b", "c") apart from ("a", "b:c").
  key_.assign(std::to_string(type.size())).append(":").append(type).append(event);
  const auto [entry, is_new] = ids_.try_emplace(key_, static_cast<NameId>(names_.size()));
  if (is_new) {
    names_.push_back({.type = std::string(type),
                      .event = std::string(event),
                      .kind = kind_of(type, event),
                      .is_client_wait = type == "Client"});
  }
  return entry->second;
}

bool Trace::has_scopes() const {
  for (const BackendTrace& backend : backends) {
    for (const Row& row : backend.rows) {
      if (row.scope != Scope::kNone) return true;
    }
  }
  return false;
}

}  // namespace waitlab
