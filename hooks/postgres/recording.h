// A recording: one session, the reader, has every process trace, and takes each record once.
//
// It changes no setting. Processes watch `generation`, which is odd during a recording. That ends
// when its reader stops it, exits, or has not read for the length of its lease.
//
// The reader has a cursor in each ring. What cannot wait in a ring goes to the spool: notes, and
// the unread end of a ring that is about to be freed. What does not fit there is counted as lost.
//
// One lock protects all but the two shared words. It is taken before the rings' control lock, and
// nothing raises an error under it. No function that takes it may be called from a wait hook.
#pragma once

#include <span>
#include <string_view>

#include "hooks/postgres/shared_memory.h"

namespace waitlab::postgres {

// It is followed by `size` bytes, padded to its own alignment.
struct SpoolEntry {
  enum class Kind : uint32_t { kRecords, kNote, kNoteWithSql };

  Kind kind;
  uint32_t size;
  Oid role;     // Whose SQL a note has.
  int32_t pid;  // These three: whose ring the records were in.
  uint32_t slot;
  uint64_t ring_id;

  [[nodiscard]] size_t whole_size() const {
    return sizeof *this + TYPEALIGN(alignof(SpoolEntry), size);
  }
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): two cache lines, on purpose.
class Recording {
 public:
  struct Options {
    int64_t lease_ns;
    bool with_sql;
  };
  struct Losses {
    uint64_t record_count;
    uint64_t note_count;
  };

  Recording(LWLock* lock, waitlab_cursor* cursors, std::span<char> spool)
      : lock_(lock), cursors_(cursors), spool_(spool) {}

  // ---- For any process ----

  // Relaxed: whoever sees it change then calls follow(), which takes the lock.
  [[nodiscard]] uint32_t generation() const { return generation_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool lease_has_ended() const {
    // Relaxed: a stale value only causes a call of follow().
    return platform::now_ns() > lease_end_ns_.load(std::memory_order_relaxed);
  }

  struct Following {
    uint32_t generation = 0;
    bool is_recorded = false;
    bool with_sql = false;
  };
  // What this process must do now. Ends a recording whose lease has ended.
  Following follow();

  void add_note(std::string_view line, SpoolEntry::Kind kind = SpoolEntry::Kind::kNote,
                Oid role = InvalidOid);
  // Frees the slot's ring if its owner has left it, saving what the reader has not had.
  bool sweep(uint32_t slot);

  // ---- For the reader ----

  // Returns 0, or the pid of the reader whose recording is in the way.
  int32_t begin(Options options);
  // These two do nothing unless this process is the reader; the first says whether it is.
  bool renew_lease();
  void end();

  [[nodiscard]] size_t spool_capacity() const { return spool_.size(); }
  // Moves the spool's entries to `out`, which has that capacity, and returns their size.
  size_t take_spool(char* out);
  // Reads on in the slot's ring. Returns false if there is none.
  bool take_records(uint32_t slot, waitlab_trace_read& read);
  Losses losses();

 private:
  [[nodiscard]] bool is_on() const { return generation() % 2 == 1; }
  [[nodiscard]] bool is_mine() const { return is_on() && reader_pid_ == MyProcPid; }
  void advance_generation();
  void end_if_lease_has_ended();
  bool read_on(uint32_t slot, waitlab_trace_read& read);
  uint64_t skip_to_end(uint32_t slot);
  void spool_rest_of(uint32_t slot);

  platform::Shared<uint32_t> generation_{};
  platform::Shared<int64_t> lease_end_ns_{};
  // Apart from those two, which every process keeps reading.
  alignas(64) LWLock* const lock_;
  waitlab_cursor* const cursors_;
  const std::span<char> spool_;
  size_t spool_used_ = 0;
  int32_t reader_pid_ = 0;
  Options options_{};
  Losses losses_{};
};

}  // namespace waitlab::postgres
