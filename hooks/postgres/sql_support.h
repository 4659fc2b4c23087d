// What the SQL functions share. Nothing here has a destructor.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "hooks/postgres/server_process.h"
#include "hooks/postgres/shared_memory.h"
#include "hooks/trace/trace.h"

namespace waitlab::postgres {

// A column's value, or SQL's null.
using Cell = std::optional<Datum>;

inline Cell text_cell(std::string_view text) {
  if (text.empty()) return std::nullopt;
  return PointerGetDatum(cstring_to_text_with_len(text.data(), static_cast<int>(text.size())));
}
inline Cell count_cell(uint64_t count) { return Int64GetDatum(static_cast<int64_t>(count)); }
inline Cell counts_cell(std::span<const uint64_t> counts) {
  Datum cells[WAITLAB_BUCKET_COUNT];
  for (size_t i = 0; i < counts.size(); ++i)
    cells[i] = Int64GetDatum(static_cast<int64_t>(counts[i]));
  return PointerGetDatum(construct_array(cells, static_cast<int>(counts.size()), INT8OID,
                                         sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}
inline Cell milliseconds_cell(uint64_t ns) { return Float8GetDatum(static_cast<double>(ns) / 1e6); }
inline Cell microseconds_cell(uint64_t ns, uint64_t divisor = 1) {
  return Float8GetDatum(static_cast<double>(ns) / 1e3 / static_cast<double>(divisor));
}

// The result of a set-returning function. Until it is finished, the current memory context is one
// that each row empties, so allocate anything that must last before making it.
class ResultSet {
 public:
  explicit ResultSet(FunctionCallInfo call, bits32 flags = 0)
      : info_(reinterpret_cast<ReturnSetInfo*>(call->resultinfo)) {
    InitMaterializedSRF(call, flags);
    row_context_ = AllocSetContextCreateInternal(CurrentMemoryContext, "pg_waitlab row", 0,
                                                 size_t{8} << 10, size_t{8} << 20);
    outer_context_ = MemoryContextSwitchTo(row_context_);
  }

  void add(std::initializer_list<Cell> cells) {
    constexpr size_t kColumnsMax = 12;
    if (cells.size() > kColumnsMax || static_cast<int>(cells.size()) != info_->setDesc->natts) {
      elog(ERROR, "pg_waitlab's SQL objects do not belong to this version of its library");
    }
    Datum values[kColumnsMax];
    bool nulls[kColumnsMax];
    size_t column = 0;
    for (const Cell& cell : cells) {
      values[column] = cell.value_or(0);
      nulls[column++] = !cell;
    }
    tuplestore_putvalues(info_->setResult, info_->setDesc, values, nulls);
    MemoryContextReset(row_context_);
    CHECK_FOR_INTERRUPTS();
  }

  Datum finish() {
    MemoryContextSwitchTo(outer_context_);
    MemoryContextDelete(row_context_);
    return 0;
  }

 private:
  ReturnSetInfo* info_;
  MemoryContext row_context_;
  MemoryContext outer_context_;
};

template <typename T>
T* allocate_array(size_t count) {
  return static_cast<T*>(palloc_extended(count * sizeof(T), MCXT_ALLOC_HUGE));
}

inline size_t event_row_capacity() {
  return record::kFlatEventCount + collector().config().max_tranches;
}

struct WaitName {
  const char* type;
  const char* event;
};

inline WaitName wait_name(uint32_t event) {
  return {pgstat_get_wait_event_type(event), pgstat_get_wait_event(event)};
}

// Both strings outlive the call, and end with a zero.
inline WaitName record_name(RecordKind kind, uint32_t detail) {
  if (kind == RecordKind::kWait) return wait_name(detail);
  return {kMarkerType.data(), marker_name(kind).data()};
}

// So that a process reads all of its own waits.
inline void flush_own_waits() {
  if (record::Recorder* recorder = this_process.recorder()) recorder->flush();
}

template <typename Read>
waitlab_result retry_while_busy(Read read) {
  for (;;) {
    if (const waitlab_result result = read(); result != WAITLAB_BUSY) return result;
    CHECK_FOR_INTERRUPTS();
  }
}

// A GRANT is not enough for what affects every role.
inline void require_superuser(const char* action) {
  if (superuser()) return;
  ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
          errmsg("permission denied: only a superuser may %s", action));
}

}  // namespace waitlab::postgres
