// Turns a ring's records into a trace's rows.
#pragma once

#include <waitlab/types.h>

#include <algorithm>
#include <array>

#include "hooks/trace/event_catalog.h"
#include "hooks/trace/trace.h"

namespace waitlab::sim {

class RowMaker {
 public:
  // Both must outlive it.
  RowMaker(const EventCatalog& events, NameTable& names) : events_(events), names_(names) {
    marker_names_.fill(kUnnamed);
  }

  Row row_of(const waitlab_record& record) {
    const auto kind = std::min(static_cast<RecordKind>(record.kind), RecordKind::kOtherMarker);
    const auto scope = record.scope <= static_cast<uint8_t>(Scope::kWorker)
                           ? static_cast<Scope>(record.scope)
                           : Scope::kUnknown;
    const bool is_wait = kind == RecordKind::kWait;
    return {.seq = static_cast<int64_t>(record.position),
            .timestamp_ns = record.timestamp_ns,
            .value = record.value,
            .link = scope == Scope::kNone ? kNoLink : record.link,
            .name = is_wait ? name_of_wait(record.detail) : name_of_marker(kind),
            .depth = is_wait ? 0 : static_cast<int32_t>(record.detail),
            .kind = kind,
            .scope = scope};
  }

 private:
  static constexpr NameId kUnnamed = UINT32_MAX;

  NameId name_of_marker(RecordKind kind) {
    NameId& id = marker_names_[static_cast<size_t>(kind)];
    if (id != kUnnamed) return id;
    id = names_.intern(kMarkerType, kind == RecordKind::kOtherMarker ? "Other" : marker_name(kind));
    return id;
  }

  NameId name_of_wait(uint32_t event) {
    for (const auto& [code, id] : wait_names_) {
      if (code == event) return id;
    }
    const EventCatalog::Name name = events_.name_of(event);
    return wait_names_.emplace_back(event, names_.intern(name.type, name.event)).second;
  }

  const EventCatalog& events_;
  NameTable& names_;
  std::vector<std::pair<uint32_t, NameId>> wait_names_;
  std::array<NameId, static_cast<size_t>(RecordKind::kOtherMarker) + 1> marker_names_;
};

}  // namespace waitlab::sim
