#include "hooks/record/io_cells.h"

namespace waitlab::record {
namespace {

struct Io {
  IoObject object;
  IoContext context;
  IoOperation operation;
};

consteval bool is_ever_timed(Io io) {
  const bool normal = io.context == IoContext::kNormal;
  const bool normal_or_init = normal || io.context == IoContext::kInit;
  if (io.object == IoObject::kTempRelation && !normal) return false;
  if (io.object == IoObject::kWal && !normal_or_init) return false;
  switch (io.operation) {
    case IoOperation::kWrite: return true;
    case IoOperation::kRead: return io.object != IoObject::kWal || normal;
    case IoOperation::kWriteback: return io.object == IoObject::kRelation;
    case IoOperation::kFsync: return io.object != IoObject::kTempRelation && normal_or_init;
    case IoOperation::kExtend:
      return io.object != IoObject::kWal && io.context != IoContext::kBulkread;
    default: return false;
  }
}

consteval bool is_done_by(BackendType type, Io io) {
  const bool temp = io.object == IoObject::kTempRelation;
  const bool wal = io.object == IoObject::kWal;
  const bool read = io.operation == IoOperation::kRead;
  const bool extend = io.operation == IoOperation::kExtend;
  const bool autovacuum = !temp && io.context != IoContext::kBulkwrite && !(wal && read);
  const bool checkpoint = !temp && !extend && (wal || !read) &&
                          (io.context == IoContext::kNormal || io.context == IoContext::kInit);
  switch (type) {
    case BackendType::kClientBackend:
    case BackendType::kBackgroundWorker:
    case BackendType::kIoWorker:
    case BackendType::kSlotsyncWorker:
    case BackendType::kWalSender: return true;
    case BackendType::kStandalone:
    case BackendType::kStartup: return !temp;
    case BackendType::kAutovacuumWorker: return autovacuum;
    case BackendType::kAutovacuumLauncher:
      return autovacuum && io.context != IoContext::kVacuum && !extend;
    case BackendType::kCheckpointer: return checkpoint;
    case BackendType::kBackgroundWriter: return checkpoint && !read;
    case BackendType::kWalSummarizer: return wal;
    case BackendType::kWalWriter:
    case BackendType::kWalReceiver: return wal && !read;
    default: return false;
  }
}

consteval IoCells lay_out_cells(BackendType type, uint32_t first) {
  IoCells cells{.first = first};
  for (uint8_t object = 0; object < kIoObjectCount; ++object) {
    for (uint8_t context = 0; context < kIoContextCount; ++context) {
      for (uint8_t operation = 0; operation < kIoOperationCount; ++operation) {
        const waitlab_io_kind kind = {object, context, operation};
        const Io io = {IoObject{object}, IoContext{context}, IoOperation{operation}};
        const bool valid = is_ever_timed(io) && is_done_by(type, io);
        cells.by_kind[IoCells::key(kind)] =
            valid ? static_cast<uint8_t>(cells.count) : IoCells::kNone;
        if (valid) cells.kinds[cells.count++] = kind;
      }
    }
  }
  return cells;
}

consteval std::array<IoCells, kBackendTypeCount> lay_out_all_cells() {
  std::array<IoCells, kBackendTypeCount> all{};
  uint32_t first = 0;
  for (uint8_t type = 0; type < kBackendTypeCount; ++type) {
    all[type] = lay_out_cells(BackendType{type}, first);
    first += all[type].count;
  }
  return all;
}

constexpr auto kCellsByType = lay_out_all_cells();
static_assert(kCellsByType.back().first + kCellsByType.back().count == kIoCellCount);

}  // namespace

const IoCells& io_cells_of(uint32_t backend_type) {
  return kCellsByType[backend_type < kBackendTypeCount ? backend_type : 0];
}

}  // namespace waitlab::record
