// Tells a recording what a ring cannot: who this process is, its SQL, and who blocks it.
// Private to one process. Each function takes a lock, so none may be called from a wait hook.
#pragma once

#include <array>

#include "hooks/postgres/postgres_api.h"

namespace waitlab::postgres {

class NoteTaker {
 public:
  void begin(bool with_sql);

  // The text of a query id is noted once; that of a message, if it was slow.
  void on_execution(int64_t query_id);
  void on_reply(char type, int64_t query_id);
  // Only the first sleep of a lock wait is noted.
  [[nodiscard]] bool owes_lock_note() const {
    return MyProc->waitLock != nullptr && pg_atomic_read_u64(&MyProc->waitStart) != noted_lock_;
  }
  void on_lock_wait();

 private:
  void note_identity();
  void note_if_slow() const;
  void note_statement(const PGPROC& process, int64_t now_ns) const;

  bool with_sql_ = false;
  uint64_t noted_lock_ = 0;  // When that wait began.
  std::array<char, NAMEDATALEN> noted_application_{};
  std::array<int64_t, 256> noted_query_ids_{};  // A cache: forgetting one only repeats a note.
};

}  // namespace waitlab::postgres
