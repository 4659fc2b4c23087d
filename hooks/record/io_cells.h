// Which combinations of backend type, object, context and operation PostgreSQL 18 ever times.
// Only those get a cell: 267 of the 2,160 that the dimensions span.
#pragma once

#include <waitlab/types.h>

#include <array>
#include <cstdint>

namespace waitlab::record {

enum class BackendType : uint8_t {
  kInvalid,
  kClientBackend,
  kDeadEnd,
  kAutovacuumLauncher,
  kAutovacuumWorker,
  kBackgroundWorker,
  kWalSender,
  kSlotsyncWorker,
  kStandalone,
  kArchiver,
  kBackgroundWriter,
  kCheckpointer,
  kIoWorker,
  kStartup,
  kWalReceiver,
  kWalSummarizer,
  kWalWriter,
  kLogger,
};
enum class IoObject : uint8_t { kRelation, kTempRelation, kWal };
enum class IoContext : uint8_t { kBulkread, kBulkwrite, kInit, kNormal, kVacuum };
enum class IoOperation : uint8_t {
  kEvict,
  kFsync,
  kHit,
  kReuse,
  kWriteback,
  kExtend,
  kRead,
  kWrite
};

inline constexpr uint32_t kBackendTypeCount = 18;
inline constexpr uint32_t kIoObjectCount = 3;
inline constexpr uint32_t kIoContextCount = 5;
inline constexpr uint32_t kIoOperationCount = 8;
inline constexpr uint32_t kIoCellCount = 267;

// One backend type's cells, which are consecutive among all cells.
struct IoCells {
  static constexpr uint8_t kNone = 0xFF;

  uint32_t first = 0;
  uint32_t count = 0;
  std::array<waitlab_io_kind, WAITLAB_IO_CELLS_MAX> kinds{};
  std::array<uint8_t, size_t{kIoObjectCount} * kIoContextCount * kIoOperationCount> by_kind{};

  static constexpr uint32_t key(waitlab_io_kind kind) {
    return (kind.object * kIoContextCount + kind.context) * kIoOperationCount + kind.operation;
  }

  // The cell's number within this type, or kNone.
  [[nodiscard]] uint8_t find(waitlab_io_kind kind) const {
    const bool in_range = kind.object < kIoObjectCount && kind.context < kIoContextCount &&
                          kind.operation < kIoOperationCount;
    return in_range ? by_kind[key(kind)] : kNone;
  }
};

// A type that is out of range has no cells.
const IoCells& io_cells_of(uint32_t backend_type);

}  // namespace waitlab::record
