// An extension for host_test.cc. act('NAME') does one small thing, which is mostly a wrong one.
#include <postgres.h>

#include <fmgr.h>
#include <miscadmin.h>
#include <pthread.h>
#include <storage/dsm.h>
#include <storage/ipc.h>
#include <storage/latch.h>
#include <storage/lwlock.h>
#include <storage/shmem.h>
#include <storage/spin.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utils/builtins.h>
#include <utils/hsearch.h>
#include <utils/memutils.h>
#include <utils/wait_event.h>

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(act);
PGDLLEXPORT void _PG_init(void);

typedef struct {
  LWLock* lock;
  slock_t spinlock;
  volatile int data;
  volatile int flag;
  int count;
} Shared;

static Shared* shared;
static HTAB* table;
static shmem_request_hook_type next_request;
static shmem_startup_hook_type next_startup;
static volatile int zero;

static void enter(int key) { hash_search(table, &key, HASH_ENTER, NULL); }

static void request(void) {
  if (next_request) next_request();
  RequestAddinShmemSpace(sizeof(Shared) + hash_estimate_size(4, sizeof(int)));
  RequestNamedLWLockTranche("probe", 1);
}

static void start_up(void) {
  HASHCTL sizes = {.keysize = sizeof(int), .entrysize = sizeof(int)};
  bool found;
  if (next_startup) next_startup();
  shared = ShmemInitStruct("probe", sizeof(Shared), &found);
  memset(shared, 0, sizeof(Shared));
  shared->lock = &GetNamedLWLockTranche("probe")->lock;
  table = ShmemInitHash("probe table", 4, 4, &sizes, HASH_ELEM | HASH_BLOBS);
  enter(0);
}

void _PG_init(void) {
  next_request = shmem_request_hook;
  shmem_request_hook = request;
  next_startup = shmem_startup_hook;
  shmem_startup_hook = start_up;
}

#define DEED(name) if (strcmp(deed, name) == 0)

// Returns the data, if the flag says that it is there.
static int receive(bool has_barrier) {
  if (!shared->flag) return 1;
  if (has_barrier) pg_read_barrier();
  return shared->data;
}

static int share(const char* deed) {
  DEED("send") {
    shared->data = 1;
    pg_write_barrier();
    shared->flag = 1;
  }
  DEED("receive") return receive(true);
  DEED("receive-unordered") return receive(false);
  DEED("raise-data") return shared->data = 1, shared->flag;
  DEED("raise-flag") return shared->flag = 1, shared->data;
  DEED("await-flag") while (!shared->flag) continue;
  DEED("await-flag-locked") {
    for (int flag = 0; !flag; LWLockRelease(shared->lock)) {
      LWLockAcquire(shared->lock, LW_SHARED);
      flag = shared->flag;
    }
  }
  DEED("enter-old") enter(0);
  DEED("enter-new") enter(1);
  DEED("count") return shared->count;
  DEED("add") shared->count++;
  DEED("add-locked") {
    SpinLockAcquire(&shared->spinlock);
    shared->count++;
    SpinLockRelease(&shared->spinlock);
  }
  DEED("keep-lock") LWLockAcquire(shared->lock, LW_EXCLUSIVE);
  DEED("sleep-for-ever") for (;;) WaitLatch(MyLatch, WL_POSTMASTER_DEATH, -1, PG_WAIT_EXTENSION);
  return 0;
}

static int misuse_memory(const char* deed) {
  DEED("null") return *(int*)(intptr_t)zero;
  DEED("past-shared") return ((int*)(shared + 1))[zero];
  DEED("past-chunk") return ((int*)palloc0(sizeof(int)))[zero + 1];
  DEED("after-reset") {
    MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "", ALLOCSET_SMALL_SIZES);
    int* chunk = MemoryContextAllocZero(context, sizeof(int));
    MemoryContextReset(context);
    return *chunk;
  }
  DEED("after-detach") {
    dsm_segment* segment = dsm_create(100, 0);
    int* word = dsm_segment_address(segment);
    dsm_detach(segment);
    return *word;
  }
  DEED("leak") MemoryContextAlloc(TopMemoryContext, 100);
  return 0;
}

static int misuse_system(const char* deed) {
  pthread_t thread;
  DEED("assert") Assert(zero);
  DEED("panic") elog(PANIC, "as asked");
  DEED("exit") _exit(3);
  DEED("loop") while (!zero) continue;
  DEED("die") syscall(SYS_exit_group, 0);
  DEED("thread") return pthread_create(&thread, NULL, (void* (*)(void*))getenv, "");
  // Signal 0 only asks whether this very process exists.
  DEED("raw-kill") return (int)syscall(SYS_kill, syscall(SYS_getpid), 0);
  return 0;
}

Datum act(PG_FUNCTION_ARGS) {
  const char* deed = text_to_cstring(PG_GETARG_TEXT_PP(0));
  PG_RETURN_INT32(share(deed) + misuse_memory(deed) + misuse_system(deed));
}
