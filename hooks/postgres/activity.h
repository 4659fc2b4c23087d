// What pg_stat_activity shows of one process, read without a lock, an allocation or a snapshot.
#pragma once

#include "hooks/postgres/postgres_api.h"
#include "hooks/trace/note_line.h"

namespace waitlab::postgres {

struct Activity {
  int32_t pid;
  Oid role;
  int64_t query_id;
  TimestampTz transaction_start;
  TimestampTz statement_start;
  std::array<char, NoteLine::kValueBytesMax> text;  // Its latest statement, ending with a zero.
};

// Returns false if the process shows nothing.
bool read_activity(const PGPROC& process, Activity& out);

// A moment of the server's wall clock, on the recorder's clock.
int64_t as_clock_ns(TimestampTz moment);

}  // namespace waitlab::postgres
