// One piece of the server's shared memory, so shared_memory_size counts it. Without huge pages, a
// page costs memory only once it is written, and a freed ring gives its pages back.
//
//   | a flag for each block | what is taken at start-up | blocks, each for one ring |
#include "hooks/postgres/shared_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "hooks/postgres/recording.h"

namespace waitlab::postgres {
namespace {

constexpr const char* kSharedName = "pg_waitlab";
constexpr size_t kCacheLineSize = 64;
constexpr size_t kBytesPerRecord = 32;
// The recorder's locks come first.
enum : uint32_t { kRecordingLock = platform::kLockCount, kTotalsLock, kAllLockCount };

struct Layout {
  size_t page_size;
  size_t spool_size;
  size_t start_up_size;
  size_t block_size;
  size_t block_count;

  // With a page to spare, for aligning the rest.
  [[nodiscard]] size_t size() const { return page_size + start_up_size + block_count * block_size; }
};

struct Region {
  platform::Shared<uint32_t>* block_taken;
  char* unused;  // Of the start-up part.
  char* blocks;
};

waitlab_config shared_config;
Layout layout;
Region region;
LWLockPadded* locks;
shmem_request_hook_type previous_request_hook;
shmem_startup_hook_type previous_startup_hook;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

Layout plan_layout(const waitlab_config& config) {
  // Upper bounds: a row of statistics, a ledger's and its baseline's; two tables of tranches; and
  // a slot's post, cursor, flag and padding.
  constexpr size_t kBytesPerEvent = 336;
  constexpr size_t kBytesPerTranche = 64;
  constexpr size_t kOtherBytesPerSlot = 1024;
  constexpr size_t kOtherBytes = size_t{128} << 10;
  // A process frees its predecessor's ring before it takes one, but a sweep may be freeing it too.
  constexpr size_t kSpareBlocks = 2;
  constexpr size_t kRingsPerSpool = 8;
  const auto page_size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t ring_size = config.ring_capacity * kBytesPerRecord;
  const size_t slot_size = sizeof(record::Slot) + kOtherBytesPerSlot +
                           (record::kFlatEventCount + config.max_tranches) * kBytesPerEvent +
                           config.max_tranches * kBytesPerTranche;
  const size_t spool_size = kRingsPerSpool * ring_size;
  return {.page_size = page_size,
          .spool_size = spool_size,
          .start_up_size =
              round_up(kOtherBytes + spool_size + config.slot_count * slot_size, page_size),
          .block_size = round_up(sizeof(record::Ring) + ring_size, page_size),
          .block_count = config.slot_count + kSpareBlocks};
}

void request_memory_and_locks() {
  if (previous_request_hook != nullptr) previous_request_hook();
  shared_config.slot_count = MaxBackends + NUM_AUXILIARY_PROCS;
  layout = plan_layout(shared_config);
  RequestAddinShmemSpace(layout.size());
  RequestNamedLWLockTranche(kSharedName, kAllLockCount);
}

void* take_start_up_memory(size_t size) {
  size = round_up(size, kCacheLineSize);
  if (size > static_cast<size_t>(region.blocks - region.unused)) {
    elog(FATAL, "pg_waitlab could not lay out its shared memory");
  }
  region.unused += size;
  return region.unused - size;
}

template <typename T>
T* take_array(size_t count) {
  return static_cast<T*>(take_start_up_memory(count * sizeof(T)));
}

// The server has just mapped this memory, so it is zeroed.
void create_shared_parts() {
  if (previous_startup_hook != nullptr) previous_startup_hook();
  bool found = false;
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  void* memory = ShmemInitStruct(kSharedName, layout.size(), &found);
  LWLockRelease(AddinShmemInitLock);
  if (found || ProcGlobal->allProcCount != shared_config.slot_count) {
    elog(FATAL, "pg_waitlab does not understand this server's shared memory");
  }
  locks = GetNamedLWLockTranche(kSharedName);
  shared = {};
  region.unused =
      reinterpret_cast<char*>(round_up(reinterpret_cast<uintptr_t>(memory), layout.page_size));
  region.blocks = region.unused + layout.start_up_size;
  region.block_taken = take_array<platform::Shared<uint32_t>>(layout.block_count);

  shared.posts = take_array<Post>(shared_config.slot_count);
  shared.recording = new (take_array<Recording>(1))
      Recording(&locks[kRecordingLock].lock, take_array<waitlab_cursor>(shared_config.slot_count),
                {take_array<char>(layout.spool_size), layout.spool_size});
  shared.totals_epoch = new (take_array<TotalsEpoch>(1)) TotalsEpoch{&locks[kTotalsLock].lock};
  int64_t& incarnation = shared.totals_epoch->incarnation;
  if (!pg_strong_random(&incarnation, sizeof incarnation)) incarnation = GetCurrentTimestamp();
  shared.collector = record::Collector::create(shared_config);
  if (shared.collector == nullptr) elog(FATAL, "pg_waitlab's settings do not fit together");
}

void* take_block(size_t size) {
  for (size_t index = 0; size <= layout.block_size && index < layout.block_count; ++index) {
    // Acquire: pairs with give_back_block(), so the block is seen zeroed.
    if (region.block_taken[index].compare_exchange(0, 1, std::memory_order_acquire)) {
      return region.blocks + index * layout.block_size;
    }
  }
  return nullptr;
}

void give_back_block(char* block) {
  // Part of a huge page cannot be given back, and not every kernel says so. Then an end stays set.
  char& first = block[0];
  char& last = block[layout.block_size - 1];
  first = last = 1;
  if (madvise(block, layout.block_size, MADV_REMOVE) != 0 || first != 0 || last != 0) {
    std::memset(block, 0, layout.block_size);
  }
  const auto index = static_cast<size_t>(block - region.blocks) / layout.block_size;
  // Release: pairs with take_block().
  region.block_taken[index].store(0, std::memory_order_release);
}

}  // namespace

void request_shared_memory(SharedSettings settings) {
  constexpr uint32_t kIoBucketCount = 16;
  shared_config = {.ring_capacity = settings.ring_capacity,
                   .max_tranches = settings.max_tranches,
                   .io_bucket_count = kIoBucketCount};
  previous_request_hook = shmem_request_hook;
  shmem_request_hook = request_memory_and_locks;
  previous_startup_hook = shmem_startup_hook;
  shmem_startup_hook = create_shared_parts;
}

}  // namespace waitlab::postgres

namespace waitlab::platform {

void* allocate(size_t size) {
  return postgres::shared.collector == nullptr ? postgres::take_start_up_memory(size)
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
