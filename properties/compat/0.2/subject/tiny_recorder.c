/* A small subject: each tracing process appends its waits to a ring, which anyone may read.
 *
 * A ring's owner writes it without a lock. Position p lives in cell p mod capacity, whose stamp is
 * 0 while it is being written and p + 1 once it is whole. RINGS_LOCK protects which ring a slot
 * has, and keeps that ring alive while it is read. */
#include <errno.h>
#include <waitlab/subject.h>

enum { RINGS_LOCK = 0 };

typedef struct {
  uint64_t stamp;
  uint64_t event;
  int64_t end_ns;
  int64_t duration_ns;
} Cell;

typedef struct {
  uint64_t head; /* Moves before a cell is touched, so only head - 1 can be unfinished. */
  Cell cells[];
} Ring;

typedef struct {
  Ring* ring;
  uint64_t ring_id;
  int32_t pid;
} Slot;

typedef struct {
  waitlab_config config;
  Slot slots[];
} Shared;

/* What a real process would keep in globals. */
typedef struct {
  Shared* shared;
  waitlab_process info;
  Ring* ring;
  uint64_t position;
  bool guarded; /* A wait in a signal handler, or on our own lock, must not re-enter. */
  bool in_flight;
  uint32_t event;
  int64_t start_ns;
} Process;

static Cell* cell_at(const Shared* shared, Ring* ring, uint64_t position) {
  return &ring->cells[position % shared->config.ring_capacity];
}

static void append(Process* self, int64_t end_ns) {
  const uint64_t position = self->position++;
  Cell* cell = cell_at(self->shared, self->ring, position);
  waitlab_store(&self->ring->head, position + 1, WAITLAB_RELEASE);
  waitlab_store(&cell->stamp, 0, WAITLAB_RELAXED);
  waitlab_fence(WAITLAB_RELEASE); /* Whoever sees a new field sees that the old stamp is gone. */
  waitlab_store(&cell->event, self->event, WAITLAB_RELAXED);
  waitlab_store(&cell->end_ns, end_ns, WAITLAB_RELAXED);
  waitlab_store(&cell->duration_ns, end_ns > self->start_ns ? end_ns - self->start_ns : 0,
                WAITLAB_RELAXED);
  waitlab_store(&cell->stamp, position + 1, WAITLAB_RELEASE);
}

static void start_wait(void* process, uint32_t event) {
  Process* self = process;
  *self->info.wait_word = event;
  if (self->guarded || self->ring == NULL) return;
  const int saved_errno = errno;
  self->guarded = true;
  waitlab_signal_fence();
  self->event = event;
  self->start_ns = waitlab_now_ns();
  self->in_flight = true;
  waitlab_signal_fence();
  self->guarded = false;
  errno = saved_errno;
}

static void end_wait(void* process) {
  Process* self = process;
  if (!self->guarded && self->in_flight) {
    const int saved_errno = errno;
    self->guarded = true;
    waitlab_signal_fence();
    self->in_flight = false;
    append(self, waitlab_now_ns());
    waitlab_signal_fence();
    self->guarded = false;
    errno = saved_errno;
  }
  *self->info.wait_word = 0;
}

/* Gives this process's slot `ring`, which may be null, and frees the one that it had. */
static void replace_ring(Process* self, Ring* ring) {
  Slot* slot = &self->shared->slots[self->info.slot];
  waitlab_lock(RINGS_LOCK, true);
  waitlab_note_write(slot, sizeof *slot);
  Ring* old = slot->ring;
  *slot = (Slot){.ring = ring, .ring_id = slot->ring_id + 1, .pid = self->info.owner.pid};
  waitlab_unlock(RINGS_LOCK);
  if (old != NULL) waitlab_deallocate(old);
  self->ring = ring;
}

static void set_level(void* process, waitlab_level level) {
  Process* self = process;
  const waitlab_config* config = &self->shared->config;
  self->guarded = true;
  waitlab_signal_fence();
  self->in_flight = false;
  if (level != WAITLAB_TRACE && self->ring != NULL) replace_ring(self, NULL);
  if (level == WAITLAB_TRACE && self->ring == NULL) {
    Ring* ring = waitlab_allocate(sizeof(Ring) + config->ring_capacity * sizeof(Cell));
    if (ring != NULL) {
      self->position = config->first_position;
      waitlab_store(&ring->head, self->position, WAITLAB_RELAXED); /* The lock publishes it. */
      replace_ring(self, ring);
    }
  }
  waitlab_signal_fence();
  self->guarded = false;
}

static bool copy_cell(const Cell* cell, uint64_t position, waitlab_record* record) {
  if (waitlab_load(&cell->stamp, WAITLAB_ACQUIRE) != position + 1) return false;
  *record = (waitlab_record){.position = position, .kind = WAITLAB_WAIT};
  record->detail = (uint32_t)waitlab_load(&cell->event, WAITLAB_RELAXED);
  record->timestamp_ns = (int64_t)waitlab_load(&cell->end_ns, WAITLAB_RELAXED);
  record->value = (int64_t)waitlab_load(&cell->duration_ns, WAITLAB_RELAXED);
  waitlab_fence(WAITLAB_ACQUIRE); /* Pairs with the fence in append(). */
  return waitlab_load(&cell->stamp, WAITLAB_RELAXED) == position + 1;
}

static void read_ring(const Shared* shared, Ring* ring, uint64_t first, waitlab_trace_read* out) {
  const uint64_t capacity = shared->config.ring_capacity;
  const uint64_t head = waitlab_load(&ring->head, WAITLAB_ACQUIRE);
  uint64_t position = head > first + capacity ? head - capacity : first;
  out->first = first;
  out->lost_count = position - first;
  out->record_count = 0;
  for (; position < head && out->record_count < out->record_capacity; ++position) {
    if (copy_cell(cell_at(shared, ring, position), position, &out->records[out->record_count])) {
      ++out->record_count;
    } else if (position + 1 == head) {
      break; /* Pending, not lost. */
    } else {
      ++out->lost_count;
    }
  }
  out->next.position = position;
}

static waitlab_result read_trace(void* memory, uint32_t index, waitlab_cursor from,
                                 waitlab_trace_read* out) {
  const Shared* shared = memory;
  waitlab_lock(RINGS_LOCK, false);
  waitlab_note_read(&shared->slots[index], sizeof(Slot));
  const Slot slot = shared->slots[index];
  if (slot.ring != NULL) {
    const bool resumes = from.ring_id == slot.ring_id;
    read_ring(shared, slot.ring, resumes ? from.position : shared->config.first_position, out);
    out->next.ring_id = slot.ring_id;
    out->owner_pid = slot.pid;
    out->orphaned = false;
  }
  waitlab_unlock(RINGS_LOCK);
  return slot.ring != NULL ? WAITLAB_OK : WAITLAB_ABSENT;
}

static void* create(const waitlab_config* config) {
  Shared* shared = waitlab_allocate(sizeof(Shared) + config->slot_count * sizeof(Slot));
  if (shared != NULL) shared->config = *config;
  return shared;
}

static void start_process(void* process, void* shared, const waitlab_process* info) {
  *(Process*)process = (Process){.shared = shared, .info = *info};
}

static void exit_process(void* process) { set_level(process, WAITLAB_OFF); }

const waitlab_subject* waitlab_get_subject(void) {
  static const waitlab_subject subject = {
      .version = WAITLAB_SUBJECT_VERSION,
      .features = WAITLAB_HAS_TRACE,
      .name = "tiny recorder",
      .process_size = sizeof(Process),
      .create = create,
      .start_process = start_process,
      .exit_process = exit_process,
      .set_level = set_level,
      .start_wait = start_wait,
      .end_wait = end_wait,
      .read_trace = read_trace,
      .traits = {.batch_size = 1},
  };
  return &subject;
}
