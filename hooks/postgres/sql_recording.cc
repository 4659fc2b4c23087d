// The reader's side of a recording. Each function returns the next pieces of its file.
#include <new>
#include <utility>

#include "hooks/postgres/activity.h"
#include "hooks/postgres/recording_text.h"
#include "hooks/postgres/sql_support.h"

namespace waitlab::postgres {
namespace {

constexpr size_t kRecordsPerRead = 4096;
constexpr size_t kPieceSize = size_t{256} << 10;

// What the reader keeps between its calls.
struct Reader {
  MemoryContext context;
  RecordingText text;
  char* spool;
  waitlab_record* records;
  uint64_t requests_before;
  bool with_sql;
};

Reader* reader;

uint64_t count_requests() {
  uint64_t count = 0;
  for (const Post& post : std::span(shared.posts, collector().config().slot_count)) {
    count += post.request_count();
  }
  return count;
}

// The rule of pg_stat_activity.
bool may_see_sql_of(Oid role) {
  return has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ||
         has_privs_of_role(GetUserId(), role);
}

void require_right_to_capture() {
  if (pg_parameter_aclcheck("pg_waitlab.capture", GetUserId(), ACL_SET) == ACLCHECK_OK) return;
  ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("permission denied to record"),
          errhint("It takes a superuser, or GRANT SET ON PARAMETER pg_waitlab.capture."));
}

void require_recording() {
  if (reader != nullptr && shared.recording->renew_lease()) return;
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("this session is not recording"),
          errdetail("A recording ends by itself if it is not read for the length of its lease."));
}

void create_reader(bool with_sql) {
  static bool has_exit_callback = false;
  if (!has_exit_callback) before_shmem_exit([](int, Datum) { shared.recording->end(); }, 0);
  has_exit_callback = true;
  if (reader != nullptr) MemoryContextDelete(std::exchange(reader, nullptr)->context);
  MemoryContext context = AllocSetContextCreateInternal(TopMemoryContext, "pg_waitlab reader", 0,
                                                        size_t{8} << 10, size_t{8} << 20);
  MemoryContext outer = MemoryContextSwitchTo(context);
  reader = new (allocate_array<Reader>(1))
      Reader{.context = context,
             .spool = allocate_array<char>(shared.recording->spool_capacity()),
             .records = allocate_array<waitlab_record>(kRecordsPerRead),
             .requests_before = count_requests(),
             .with_sql = with_sql};
  MemoryContextSwitchTo(outer);
}

void pass_on(ResultSet& result, size_t size_min) {
  if (reader->text.size() >= size_min) result.add({reader->text.take()});
}

void read_spool(ResultSet& result) {
  const size_t size = shared.recording->take_spool(reader->spool);
  for (size_t offset = 0; offset < size;) {
    const auto* entry = reinterpret_cast<const SpoolEntry*>(reader->spool + offset);
    if (entry->kind == SpoolEntry::Kind::kRecords) {
      reader->text.add_records({entry->pid, entry->slot, entry->ring_id},
                               {reinterpret_cast<const waitlab_record*>(entry + 1),
                                entry->size / sizeof(waitlab_record)});
    } else if (entry->kind == SpoolEntry::Kind::kNote || may_see_sql_of(entry->role)) {
      reader->text.add({reinterpret_cast<const char*>(entry + 1), entry->size});
    }
    offset += entry->whole_size();
    pass_on(result, kPieceSize);
  }
}

void read_ring(ResultSet& result, uint32_t slot) {
  waitlab_trace_read read = {.records = reader->records, .record_capacity = kRecordsPerRead};
  // One lap at most, so that a busy process cannot keep the reader from the rest.
  for (size_t count = 0; count <= collector().config().ring_capacity; count += kRecordsPerRead) {
    if (!shared.recording->take_records(slot, read)) return;
    reader->text.add_records({read.owner_pid, slot, read.next.ring_id},
                             {read.records, read.record_count});
    pass_on(result, kPieceSize);
    if (read.record_count < kRecordsPerRead) return;
  }
}

// The spool comes last, since a ring may move there while the others are being read.
void read_everything(ResultSet& result) {
  for (uint32_t slot = 0; slot < collector().config().slot_count; ++slot) {
    if (slot != slot_of(MyProc)) read_ring(result, slot);
  }
  read_spool(result);
}

// A client's request that the end of the recording cuts short.
void add_open_request(const PGPROC& process) {
  Activity activity;
  if (&process == MyProc || process.pid == 0 || !read_activity(process, activity)) return;
  const bool is_worker = process.lockGroupLeader != nullptr && process.lockGroupLeader != &process;
  if (is_worker) return;
  const std::optional<Record> wait = shared.posts[slot_of(&process)].wait_of(activity.pid);
  if (wait) reader->text.add_unfinished_wait(activity.pid, *wait);
  if (activity.transaction_start == 0) return;
  NoteLine note("open");
  note.add("pid", activity.pid).add("since_ns", as_clock_ns(activity.transaction_start));
  note.add("at_ns", platform::now_ns());
  if (reader->with_sql && may_see_sql_of(activity.role)) note.add("sql", activity.text.data());
  reader->text.add(note.finish());
}

}  // namespace

WAITLAB_SQL_FUNCTION(pg_waitlab_recording_begin) {
  constexpr int64_t kUnixEpochUs = int64_t{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * USECS_PER_DAY;
  constexpr int32_t kLeaseSecondsMax = 3600;
  const bool with_sql = PG_GETARG_BOOL(0);
  const int32_t lease_seconds = PG_GETARG_INT32(1);
  require_right_to_capture();
  if (lease_seconds < 1 || lease_seconds > kLeaseSecondsMax) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("a lease is of 1 to %d seconds", kLeaseSecondsMax));
  }
  int32_t rival = MyProcPid;
  if (!shared.recording->renew_lease()) {
    create_reader(with_sql);
    rival = shared.recording->begin({lease_seconds * int64_t{1'000'000'000}, with_sql});
  }
  if (rival != 0) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE), errmsg("PID %d is already recording", rival));
  }
  NoteLine note("recording");
  note.add("at_ns", platform::now_ns()).add("unix_us", GetCurrentTimestamp() + kUnixEpochUs);
  note.add("server", GetConfigOption("server_version", false, false));
  ResultSet result(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
  reader->text.add(RecordingText::kHeader);
  reader->text.add(note.finish());
  pass_on(result, 1);
  return result.finish();
}

WAITLAB_SQL_FUNCTION(pg_waitlab_recording_read) {
  require_recording();
  ResultSet result(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
  read_everything(result);
  pass_on(result, 1);
  return result.finish();
}

WAITLAB_SQL_FUNCTION(pg_waitlab_recording_end) {
  require_recording();
  ResultSet result(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
  // A request is counted after its last record is written, so each of these is read below.
  const uint64_t request_count = count_requests() - reader->requests_before;
  read_everything(result);
  for (const PGPROC& process : std::span(ProcGlobal->allProcs, ProcGlobal->allProcCount)) {
    add_open_request(process);
  }
  require_recording();
  const Recording::Losses losses = shared.recording->losses();
  shared.recording->end();
  NoteLine note("end");
  note.add("at_ns", platform::now_ns()).add("requests", static_cast<int64_t>(request_count));
  note.add("lost_records", static_cast<int64_t>(losses.record_count));
  note.add("lost_notes", static_cast<int64_t>(losses.note_count));
  reader->text.add(note.finish());
  pass_on(result, 1);
  return result.finish();
}

}  // namespace waitlab::postgres
