// What the runtime uses of the server. These are alike in 15 to 18, so one runtime serves them all
// and needs no server's headers.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

struct MemoryContextData {
  int type;
};

extern uint32_t* my_wait_event_info;
extern volatile uint32_t InterruptHoldoffCount;
extern volatile uint32_t CritSectionCount;
extern bool proc_exit_inprogress;
extern bool process_shared_preload_libraries_done;
extern int MyBackendType;
extern const char* MyBgworkerEntry;  // Its first field is the worker's name.
extern MemoryContextData* CurrentMemoryContext;
extern MemoryContextData* TopMemoryContext;

const char* GetBackendTypeDesc(int type);
const char* pgstat_get_wait_event_type(uint32_t event);
const char* pgstat_get_wait_event(uint32_t event);

bool errstart(int level, const char* domain);
int errcode(int code);
int errmsg_internal(const char* format, ...);
void errfinish(const char* file, int line, const char* function);

void* MemoryContextAllocExtended(MemoryContextData* context, size_t size, int flags);
void* repalloc(void* block, size_t size);
void pfree(void* block);

void RequestAddinShmemSpace(size_t size);
void* ShmemAlloc(size_t size);
void* ShmemInitStruct(const char* name, size_t size, bool* found);
void* ShmemInitHash(const char* name, long initial_count, long count_max, void* options, int flags);

void* hash_search(void* table, const void* key, int action, bool* found);
uint64_t dsa_allocate_extended(void* area, size_t size, int flags);
void* dsa_get_address(void* area, uint64_t block);
void dsa_free(void* area, uint64_t block);
}
#pragma GCC visibility pop

namespace waitlab::sim::live {

inline constexpr int kErrorLevel = 21;

// Flags of MemoryContextAllocExtended and of dsa_allocate_extended.
inline constexpr int kAllocateHuge = 1;
inline constexpr int kAllocateOrNull = 2;
inline constexpr int kAllocateZeroed = 4;

}  // namespace waitlab::sim::live
