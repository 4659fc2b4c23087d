#include "hooks/postgres/note_taker.h"

#include "hooks/postgres/activity.h"
#include "hooks/postgres/lock_wait.h"
#include "hooks/postgres/recording.h"

namespace waitlab::postgres {
namespace {

constexpr int64_t kSlowMessageUs = 1000;

const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace

void NoteTaker::begin(bool with_sql) {
  *this = {};
  with_sql_ = with_sql;
  note_identity();
}

[[gnu::noinline]] void NoteTaker::on_reply(char type, int64_t query_id) {
  if (CritSectionCount != 0) return;  // A PANIC.
  if (type == 'Z' && std::strcmp(or_empty(application_name), noted_application_.data()) != 0)
    note_identity();
  if (type == 'E') on_execution(query_id);
  if (std::strchr("12CsE", type) != nullptr) note_if_slow();
}

void NoteTaker::note_identity() {
  strlcpy(noted_application_.data(), or_empty(application_name), noted_application_.size());
  NoteLine note("backend");
  note.add("pid", MyProcPid).add("at_ns", platform::now_ns());
  note.add("type", MyBgworkerEntry != nullptr ? MyBgworkerEntry->bgw_type
                                              : GetBackendTypeDesc(MyBackendType));
  if (MyProcPort != nullptr) {
    note.add("user", or_empty(MyProcPort->user_name));
    note.add("database", or_empty(MyProcPort->database_name));
    note.add("application", noted_application_.data());
  }
  shared.recording->add_note(note.finish());
}

void NoteTaker::on_execution(int64_t query_id) {
  int64_t& noted = noted_query_ids_[static_cast<uint64_t>(query_id) % noted_query_ids_.size()];
  if (!with_sql_ || query_id == 0 || noted == query_id) return;
  noted = query_id;
  Activity activity;
  if (!read_activity(*MyProc, activity)) return;
  NoteLine note("query");
  note.add("id", query_id).add("sql", activity.text.data());
  shared.recording->add_note(note.finish(), SpoolEntry::Kind::kNoteWithSql, activity.role);
}

void NoteTaker::note_if_slow() const {
  if (!with_sql_ || debug_query_string == nullptr) return;
  if (GetCurrentTimestamp() - GetCurrentStatementStartTimestamp() < kSlowMessageUs) return;
  note_statement(*MyProc, platform::now_ns());
}

void NoteTaker::note_statement(const PGPROC& process, int64_t now_ns) const {
  Activity activity;
  if (!with_sql_ || !read_activity(process, activity) || activity.text[0] == '\0') return;
  NoteLine note("statement");
  note.add("pid", activity.pid)
      .add("since_ns", std::min(as_clock_ns(activity.statement_start), now_ns));
  note.add("at_ns", now_ns).add("sql", activity.text.data());
  shared.recording->add_note(note.finish(), SpoolEntry::Kind::kNoteWithSql, activity.role);
}

void NoteTaker::on_lock_wait() {
  noted_lock_ = pg_atomic_read_u64(&MyProc->waitStart);
  const std::optional<LockWait> wait = inspect_lock_wait();
  if (!wait) return;
  const int64_t now_ns = platform::now_ns();
  NoteLine note("lock");
  note.add("pid", MyProcPid).add("at_ns", now_ns).add("mode", wait->mode);
  if (noted_lock_ != 0) note.add("since_ns", as_clock_ns(static_cast<TimestampTz>(noted_lock_)));
  if (OidIsValid(wait->relation))
    note.add("database", wait->database).add("relation", wait->relation);
  if (wait->blocker != nullptr) {
    note.add("blocker", wait->blocker_pid).add("holds", wait->blocker_holds ? 1 : 0);
    note_statement(*wait->blocker, now_ns);
  }
  note_statement(*MyProc, now_ns);
  shared.recording->add_note(note.finish());
}

}  // namespace waitlab::postgres
