// Decides when the reference patch's nine markers are due, and with what depth.
// Private to one process. Depths are kept at every capture level, so that tracing can start at any
// moment.
#pragma once

#include <waitlab/types.h>

#include <optional>

#include "hooks/record/record.h"

namespace waitlab::record {

struct Marker {
  RecordKind kind;
  uint32_t depth = 0;
  int64_t query_id = 0;
};

class ReferenceMarkers {
 public:
  void start_new_ring() { stage_ = Stage::kIdle; }

  // Hooked calls of any kind that are on the stack.
  [[nodiscard]] uint32_t frame_count() const { return executor_depth_ + utility_depth_; }

  std::optional<Marker> on_signal(const waitlab_signal& signal, const waitlab_server_state& state,
                                  bool tracing);
  std::optional<Marker> on_client_read(const waitlab_server_state& state);

 private:
  enum class Stage : uint8_t { kIdle, kOpen, kAfter };

  std::optional<Marker> enter(const waitlab_signal& signal, bool tracing);
  std::optional<Marker> leave(const waitlab_signal& signal);
  Marker open(RecordKind kind, int64_t query_id);
  Marker close(RecordKind kind, int64_t query_id);
  Marker end_transaction(RecordKind kind, const waitlab_server_state& state);

  Stage stage_ = Stage::kIdle;
  uint32_t executor_depth_ = 0;  // The planner counts too.
  uint32_t utility_depth_ = 0;
  // A stack of bits, innermost lowest: which running utility commands began before tracing did.
  uint64_t untraced_utilities_ = 0;
};

}  // namespace waitlab::record
