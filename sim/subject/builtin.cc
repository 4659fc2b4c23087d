// hooks/record as a subject. A mutant is this file and an edited copy of that folder.
#include <waitlab/subject.h>

#include <new>

#include "hooks/record/recorder.h"

namespace waitlab::record {
namespace {

Recorder& recorder(void* process) { return *static_cast<Recorder*>(process); }
Collector& collector(void* shared) { return *static_cast<Collector*>(shared); }

constexpr waitlab_subject kBuiltIn = {
    .version = WAITLAB_SUBJECT_VERSION,
    .features = WAITLAB_HAS_TRACE | WAITLAB_HAS_ORPHANS | WAITLAB_HAS_MARKERS | WAITLAB_HAS_SCOPES |
                WAITLAB_HAS_CHAINING | WAITLAB_HAS_STATISTICS | WAITLAB_HAS_RESETS |
                WAITLAB_HAS_TOTALS | WAITLAB_HAS_IO,
    .name = "hooks/record",
    .process_size = sizeof(Recorder),

    .create = [](const waitlab_config* config) -> void* { return Collector::create(*config); },
    .start_process =
        [](void* process, void* shared, const waitlab_process* info) {
          new (process) Recorder(collector(shared), *info);
        },
    .exit_process = [](void* process) { recorder(process).exit(); },
    .set_level =
        [](void* process, waitlab_level level) {
          recorder(process).set_level(level);
          recorder(process).safe_point();
        },
    .start_wait = [](void* process,
                     uint32_t event) { recorder(process).wait_point().start(event); },
    .end_wait = [](void* process) { recorder(process).wait_point().end(); },
    .flush = [](void* process) { recorder(process).flush(); },
    .safe_point = [](void* process) { recorder(process).safe_point(); },
    .recover = [](void* process) { recorder(process).wait_point().recover(); },

    .read_trace =
        [](void* shared, uint32_t slot, waitlab_cursor from, waitlab_trace_read* out) {
          return collector(shared).slot(slot).ring.read(from, *out);
        },
    .sweep_orphans = [](void* shared) { return collector(shared).sweep_orphans(); },
    .observe = [](void* process,
                  const waitlab_signal* signal) { recorder(process).observe(*signal); },
    .end_session = [](void* process) { recorder(process).end_session(); },
    .exchange_hooks =
        [](void* process, waitlab_hooks hooks) {
          return recorder(process).wait_point().exchange_hooks(hooks);
        },

    .read_statistics =
        [](void* shared, uint32_t slot, waitlab_owner owner, waitlab_statistics_read* out) {
          return collector(shared).slot(slot).statistics.read(owner, *out);
        },
    .reset_own = [](void* process) { recorder(process).reset_own_statistics(); },
    .request_reset =
        [](void* shared, uint32_t slot, waitlab_owner owner) {
          collector(shared).slot(slot).statistics.request_reset(owner);
        },
    .request_reset_of_all = [](void* shared) { collector(shared).request_reset_of_all(); },

    .read_totals =
        [](void* shared, uint32_t slot, waitlab_totals_read* out) {
          return collector(shared).slot(slot).ledger.read(*out);
        },
    .reset_totals =
        [](void* shared, uint32_t slot, waitlab_totals_read* scratch) {
          return collector(shared).slot(slot).ledger.reset(*scratch);
        },

    .count_io =
        [](void* process, waitlab_io_kind kind, uint64_t operation_count, uint64_t duration_ns) {
          recorder(process).count_io(kind, operation_count, duration_ns);
        },
    .flush_io = [](void* process, bool force) { return recorder(process).flush_io(force); },
    .read_io =
        [](void* shared, uint32_t backend_type, waitlab_io_cell* cells) {
          return collector(shared).io_histograms().snapshot(backend_type, cells);
        },
    .reset_io = [](void* shared) { collector(shared).io_histograms().reset(); },
    .write_marker =
        [](void* process, const waitlab_record* marker) {
          recorder(process).append_marker({.kind = RecordKind{marker->kind},
                                           .detail = marker->detail,
                                           .timestamp_ns = marker->timestamp_ns,
                                           .value = marker->value});
        },
    .traits = {.batch_size = 1, .movable_size = sizeof(Recorder) - sizeof(PendingIo)},
};

}  // namespace
}  // namespace waitlab::record

const waitlab_subject* waitlab_get_subject() { return &waitlab::record::kBuiltIn; }
