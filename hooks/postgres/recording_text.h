// Turns records into the lines of a recording. docs/recording.md has the format.
#pragma once

#include "hooks/postgres/recording.h"

namespace waitlab::postgres {

// It lives in a memory context, and has no destructor.
class RecordingText {
 public:
  static constexpr std::string_view kHeader =
      "owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth,scope,"
      "link\n";

  struct Ring {
    int32_t pid;
    uint32_t slot;
    uint64_t id;
  };

  // Whatever it allocates later goes to the memory context that is current now.
  RecordingText();

  void add(std::string_view lines);
  void add_records(Ring ring, std::span<const waitlab_record> records);
  // `wait` has not ended, so its row has no seq.
  void add_unfinished_wait(int32_t pid, const Record& wait);

  // What has been added since the last call, as a bytea in the current memory context.
  Datum take();
  [[nodiscard]] size_t size() const { return static_cast<size_t>(text_.len); }

 private:
  // Each ring counts from 0, but a file has one seq for each pid. So when a pid is used again, its
  // records go on from where its last owner's ended.
  struct Numbering {
    int32_t pid;  // The key.
    uint32_t slot;
    uint64_t ring_id;
    int64_t offset;
    int64_t next_seq;
  };

  [[nodiscard]] int64_t offset_of(int32_t pid) const;
  void add_row(int32_t pid, std::optional<int64_t> seq, const Record& record);
  void add_number(int64_t number, char end);
  void add_name(std::string_view name);

  StringInfoData text_{};
  HTAB* numberings_;
};

}  // namespace waitlab::postgres
