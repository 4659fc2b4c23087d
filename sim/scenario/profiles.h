// All that differs between the versions of PostgreSQL that waitlab knows.
#pragma once

#include <array>
#include <cstdint>

#include "hooks/trace/event_classes.h"

namespace waitlab::sim {

struct Profile {
  uint32_t version;
  bool pipeline_becomes_block;  // A transaction block, after its first Execute.
  bool analyzes_cursor_query;   // Through the hook, which gives a DECLARE's query its id.
  bool traces_worker_start_up;  // That transaction comes after it takes on its leader's settings.
  uint32_t dsm_event;           // How a parallel query's memory is awaited.
  const char* worker_row_lock_sqlstate;
};

inline constexpr std::array kProfiles = {
    Profile{15, false, false, true, event_code("IO", "DsmFillZeroWrite"), "XX000"},
    Profile{16, false, false, true, event_code("IO", "DsmAllocate"), "XX000"},
    Profile{17, false, false, true, event_code("IO", "DsmAllocate"), "25000"},
    Profile{18, true, true, false, event_code("IO", "DsmAllocate"), "25000"},
};

// Null for a version that has none.
constexpr const Profile* profile_of(uint32_t version) {
  for (const Profile& profile : kProfiles) {
    if (profile.version == version) return &profile;
  }
  return nullptr;
}

}  // namespace waitlab::sim
