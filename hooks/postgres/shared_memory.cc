// One anonymous mapping, made before any fork so that it has one address everywhere. It reserves
// nothing: a page costs memory once it is written, and a freed ring gives its pages back.
//
//   | a flag for each block | what the collector takes at start-up | blocks, each for one ring |
#include "hooks/postgres/shared_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "hooks/postgres/postgres_api.h"

namespace waitlab::postgres {
namespace {

constexpr const char* kTrancheName = "pg_waitlab";
constexpr size_t kCacheLineSize = 64;

struct Region {
  char* begin;
  size_t size;
  char* unused;  // Of the start-up part.
  char* blocks;
  size_t block_size;
  size_t block_count;
  platform::Shared<uint32_t>* block_taken;
};

SharedSettings shared_settings;
Region region;
record::Collector* the_collector;
int64_t the_incarnation;
LWLockPadded* locks;
shmem_request_hook_type previous_request_hook;
shmem_startup_hook_type previous_startup_hook;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

void map_region(const waitlab_config& config) {
  // Generous bounds, since what goes unused is free.
  constexpr size_t kBytesPerEvent = 512;
  constexpr size_t kFixedBytes = size_t{1} << 20;
  constexpr size_t kBytesPerRecord = 32;
  const auto page_size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t slot_size =
      sizeof(record::Slot) + (record::kFlatEventCount + config.max_tranches) * kBytesPerEvent;
  const size_t start_up_size = round_up(kFixedBytes + config.slot_count * slot_size, page_size);

  if (region.begin != nullptr) munmap(region.begin, region.size);
  // A process allocates its ring before it frees its predecessor's.
  region = {.block_size =
                round_up(sizeof(record::Ring) + config.ring_capacity * kBytesPerRecord, page_size),
            .block_count = 2 * size_t{config.slot_count}};
  region.size = start_up_size + region.block_count * region.block_size;
  void* memory = mmap(nullptr, region.size, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    ereport(FATAL, errmsg("pg_waitlab could not map %zu bytes: %m", region.size),
            errhint("Lower pg_waitlab.trace_ring_size or max_connections."));
  }
  // A core dump would make every page resident.
  madvise(memory, region.size, MADV_DONTDUMP);
  region.begin = static_cast<char*>(memory);
  region.blocks = region.begin + start_up_size;
  region.block_taken = static_cast<platform::Shared<uint32_t>*>(memory);
  region.unused = region.begin + round_up(region.block_count * sizeof(uint32_t), kCacheLineSize);
}

void request_locks() {
  if (previous_request_hook != nullptr) previous_request_hook();
  RequestNamedLWLockTranche(kTrancheName, platform::kLockCount);
}

void create_collector() {
  if (previous_startup_hook != nullptr) previous_startup_hook();
  const waitlab_config config = {.slot_count = ProcGlobal->allProcCount,
                                 .ring_capacity = shared_settings.ring_capacity,
                                 .max_tranches = shared_settings.max_tranches,
                                 .io_bucket_count = 2};
  locks = GetNamedLWLockTranche(kTrancheName);
  the_collector = nullptr;
  map_region(config);
  the_collector = record::Collector::create(config);
  if (the_collector == nullptr) elog(FATAL, "pg_waitlab could not lay out its shared memory");
  if (!pg_strong_random(&the_incarnation, sizeof the_incarnation)) {
    the_incarnation = GetCurrentTimestamp();
  }
}

void* take_start_up_memory(size_t size) {
  size = round_up(size, kCacheLineSize);
  if (size > static_cast<size_t>(region.blocks - region.unused)) return nullptr;
  region.unused += size;
  return region.unused - size;
}

void* take_block(size_t size) {
  for (size_t index = 0; size <= region.block_size && index < region.block_count; ++index) {
    // Acquire: pairs with give_back_block(), so the block is seen zeroed.
    if (region.block_taken[index].compare_exchange(0, 1, std::memory_order_acquire)) {
      return region.blocks + index * region.block_size;
    }
  }
  return nullptr;
}

void give_back_block(char* block) {
  if (madvise(block, region.block_size, MADV_REMOVE) != 0) std::memset(block, 0, region.block_size);
  const auto index = static_cast<size_t>(block - region.blocks) / region.block_size;
  // Release: pairs with take_block().
  region.block_taken[index].store(0, std::memory_order_release);
}

}  // namespace

void request_shared_memory(SharedSettings settings) {
  shared_settings = settings;
  previous_request_hook = shmem_request_hook;
  shmem_request_hook = request_locks;
  previous_startup_hook = shmem_startup_hook;
  shmem_startup_hook = create_collector;
}

record::Collector& collector() { return *the_collector; }

int64_t incarnation() { return the_incarnation; }

}  // namespace waitlab::postgres

namespace waitlab::platform {

void* allocate(size_t size) {
  return postgres::the_collector == nullptr ? postgres::take_start_up_memory(size)
                                            : postgres::take_block(size);
}

void deallocate(void* memory, size_t /*size*/) {
  char* const block = static_cast<char*>(memory);
  if (block >= postgres::region.blocks) postgres::give_back_block(block);
}

void lock(LockId id, LockMode mode) {
  LWLockAcquire(&postgres::locks[id].lock, mode == LockMode::kShared ? LW_SHARED : LW_EXCLUSIVE);
}

bool try_lock(LockId id) {
  return LWLockConditionalAcquire(&postgres::locks[id].lock, LW_EXCLUSIVE);
}

void unlock(LockId id) { LWLockRelease(&postgres::locks[id].lock); }

}  // namespace waitlab::platform
