// SQL functions over the I/O latency histograms.
#include "hooks/postgres/sql_support.h"
#include "hooks/postgres/timed_io.h"

namespace waitlab::postgres {
namespace {

// As pg_stat_io spells them.
constexpr std::array<const char*, record::kIoObjectCount> kIoObjects = {"relation", "temp relation",
                                                                        "wal"};
constexpr std::array<const char*, record::kIoContextCount> kIoContexts = {
    "bulkread", "bulkwrite", "init", "normal", "vacuum"};
constexpr std::array<const char*, record::kIoOperationCount> kIoOperations = {
    "evict", "fsync", "hit", "reuse", "writeback", "extend", "read", "write"};

}  // namespace

WAITLAB_SQL_FUNCTION(pg_waitlab_io_cells) {
  if (!is_watching_timed_io()) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("this server keeps no I/O histograms"),
            errhint("They need PostgreSQL 18 and pg_waitlab.io_histograms. If it has both, its log "
                    "says what went wrong at start-up."));
  }
  if (record::Recorder* recorder = this_process.recorder()) recorder->flush_io(/*force=*/true);
  auto* cells = allocate_array<waitlab_io_cell>(WAITLAB_IO_CELLS_MAX);
  ResultSet result(fcinfo);
  for (uint32_t type = 0; type < record::kBackendTypeCount; ++type) {
    const size_t count = collector().io_histograms().snapshot(type, cells);
    for (const waitlab_io_cell& cell : std::span(cells, count)) {
      result.add({text_cell(GetBackendTypeDesc(static_cast<BackendType>(type))),
                  text_cell(kIoObjects[cell.kind.object]),
                  text_cell(kIoContexts[cell.kind.context]),
                  text_cell(kIoOperations[cell.kind.operation]), count_cell(cell.operation_count),
                  counts_cell({cell.buckets, collector().config().io_bucket_count})});
    }
  }
  return result.finish();
}

WAITLAB_SQL_FUNCTION(pg_stat_reset_io_histogram) {
  require_superuser("reset the I/O histograms");
  if (record::Recorder* recorder = this_process.recorder()) recorder->flush_io(/*force=*/true);
  collector().io_histograms().reset();
  PG_RETURN_VOID();
}

}  // namespace waitlab::postgres
