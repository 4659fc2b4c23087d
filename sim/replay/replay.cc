#include "sim/replay/replay.h"

#include <bit>

#include "hooks/record/recorder.h"
#include "hooks/trace/input_error.h"
#include "sim/subject/seam.h"

namespace waitlab::sim {
namespace {

// A name's number stands in for its event code.
constexpr uint32_t kFirstEventCode = 0x07000000;

class ReplayHost final : public Host {
 public:
  int64_t now_ns = 0;

 private:
  int64_t read_clock() override { return now_ns; }
  bool may_allocate() override { return true; }
  // One process, with nobody to race.
  void before_step() override {}
  void leave_fast_path(std::string_view /*what*/, Site /*site*/) override {}
  void wait_for_lock(uint32_t /*id*/) override {}
  void subject_raised(const char* /*message*/, Site /*site*/) override {}
};

void feed(const Row& row, record::Recorder& recorder, ReplayHost& host) {
  if (!row.is_wait()) {
    return recorder.append_marker({.kind = row.kind,
                                   .detail = static_cast<uint32_t>(row.depth),
                                   .timestamp_ns = row.timestamp_ns,
                                   .value = row.value});
  }
  if (__builtin_sub_overflow(row.timestamp_ns, row.value, &host.now_ns)) {
    throw InputError("the wait at seq " + std::to_string(row.seq) +
                     " starts before the clock does");
  }
  recorder.wait_point().start(kFirstEventCode + row.name);
  host.now_ns = row.timestamp_ns;
  recorder.wait_point().end();
}

std::vector<Row> replay_backend(const BackendTrace& backend, uint32_t ring_records) {
  Engine::instance().reset({});
  ReplayHost host;
  Engine::instance().set_observer(&host);
  // A ring that never fills behaves the same at any size.
  const auto capacity =
      static_cast<uint32_t>(std::min<size_t>(ring_records, std::bit_ceil(backend.rows.size())));
  record::Collector& collector = *record::Collector::create(
      {.slot_count = 1, .ring_capacity = capacity, .max_tranches = 16, .io_bucket_count = 2});
  volatile uint32_t wait_word = 0;
  const waitlab_server_state state{};
  record::Recorder recorder(collector, {0, {backend.pid, 1}, 1, &wait_word, &state});
  recorder.set_level(WAITLAB_TRACE);
  recorder.safe_point();
  for (const Row& row : backend.rows) feed(row, recorder, host);
  recorder.exit();

  std::vector<waitlab_record> records(capacity);
  waitlab_trace_read read = {.records = records.data(), .record_capacity = records.size()};
  collector.slot(0).ring.read({}, read);
  Engine::instance().set_observer(nullptr);
  records.resize(read.record_count);

  std::vector<Row> rows;
  rows.reserve(records.size());
  for (const waitlab_record& record : records) {
    const Row& given = backend.rows.at(record.position);
    const bool is_wait = record.kind == WAITLAB_WAIT;
    rows.push_back({.seq = given.seq,
                    .timestamp_ns = record.timestamp_ns,
                    .value = record.value,
                    .link = given.link,
                    .name = is_wait ? record.detail - kFirstEventCode : given.name,
                    .depth = is_wait ? given.depth : static_cast<int32_t>(record.detail),
                    .kind = static_cast<RecordKind>(record.kind),
                    .scope = given.scope});
  }
  return rows;
}

}  // namespace

Trace replay_trace(const Trace& trace, uint32_t ring_records) {
  Trace replayed = {.names = trace.names};
  for (const BackendTrace& backend : trace.backends) {
    replayed.backends.push_back({backend.pid, replay_backend(backend, ring_records)});
  }
  return replayed;
}

}  // namespace waitlab::sim
