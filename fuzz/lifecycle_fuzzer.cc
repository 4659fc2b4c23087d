// The lives of processes, slots and rings in a simulated run. Then the collector's own life, which
// outlasts any run: a start that may be refused, centuries of waiting, and the end.
#include "fuzz/harness.h"
#include "fuzz/whole_run.h"
#include "hooks/record/call_timer.h"
#include "sim/subject/seam.h"

namespace waitlab::fuzz {
namespace {

// Refuses one allocation, and counts the blocks that are held.
class CountingHost final : public sim::Host {
 public:
  explicit CountingHost(uint32_t refused_number) : refused_number_(refused_number) {
    sim::Engine::instance().reset({});
    sim::Engine::instance().set_observer(this);
  }
  ~CountingHost() override { sim::Engine::instance().set_observer(nullptr); }

  [[nodiscard]] bool has_refused() const { return has_refused_; }
  [[nodiscard]] int block_count() const { return block_count_; }

 private:
  bool may_allocate() override {
    const bool refuses = ++request_count_ == refused_number_;
    has_refused_ = has_refused_ || refuses;
    block_count_ += refuses ? 0 : 1;
    return !refuses;
  }
  void leave_fast_path(std::string_view what, sim::Site /*site*/) override {
    block_count_ -= what == "frees memory" ? 1 : 0;
  }
  int64_t read_clock() override { return 0; }
  void before_step() override {}
  void wait_for_lock(uint32_t /*id*/) override { fail("a lone process waits for a lock"); }
  void subject_raised(const char* message, sim::Site /*site*/) override { fail(message); }

  const uint32_t refused_number_;
  uint32_t request_count_ = 0;
  int block_count_ = 0;
  bool has_refused_ = false;
};

// One wait, timed from its blocking calls, is counted once unless a flush comes between them.
void check_call_timer(record::Collector& collector, sim::Choices& choices) {
  constexpr waitlab_owner kOwner = {1, 1};
  volatile uint32_t wait_word = 0;
  const waitlab_server_state state{};
  record::Recorder recorder(collector, {0, kOwner, 1, &wait_word, &state});
  recorder.set_level(WAITLAB_STATS);
  record::CallTimer timer;
  *timer.server_word() = WAITLAB_CLIENT_READ;
  uint64_t expected_count = 1;
  for (uint32_t left = choices.between(1, 4); left != 0; --left) {
    require(timer.should_time(), "a blocking call inside a wait is not timed");
    timer.before_call(recorder);
    timer.after_call(recorder);
    if (left == 1 || !choices.chance(1, 4)) continue;
    recorder.flush();
    ++expected_count;
  }
  recorder.flush();
  waitlab_event_statistics row{};
  waitlab_statistics_read read = {.rows = &row};
  collector.slot(0).statistics.read(kOwner, read);
  require(row.calls == expected_count, "a wait of several calls is miscounted");
}

void check_totals_overflow(record::Ledger& ledger, sim::Choices& choices) {
  const uint64_t first_ns = INT64_MAX - choices.below(4);
  const uint64_t second_ns = choices.below(4);
  ledger.add(WAITLAB_CLIENT_READ, first_ns);
  ledger.add(WAITLAB_CLIENT_READ, second_ns);
  waitlab_event_total row{};
  waitlab_totals_read totals = {.rows = &row};
  const bool fits = first_ns + second_ns <= INT64_MAX;
  require(ledger.read(totals) == (fits ? WAITLAB_OK : WAITLAB_INVALID),
          "totals are wrong about whether they have overflowed");
}

// A link reaches back fewer than 2^32 - 1 records. One that does not fit must not name another.
void check_far_link(record::RingSlot& slot, record::Ring& ring, sim::Choices& choices) {
  const int64_t distance = int64_t{UINT32_MAX} - choices.below(3);
  const int64_t link = ring.next_position() - distance;
  ring.append({.scope = Scope::kExecute, .link = link});
  waitlab_record record{};
  waitlab_trace_read read = {.records = &record, .record_capacity = 1};
  slot.read({}, read);
  const bool fits = distance < UINT32_MAX;
  require(read.record_count == 1 && record.link == (fits ? link : kNoLink) &&
              Scope{record.scope} == (fits ? Scope::kExecute : Scope::kUnknown),
          "a far link is neither kept nor given up");
}

void check_collector_life(sim::Choices choices) {
  const waitlab_config config = {.slot_count = choices.below(3),
                                 .ring_capacity = choices.below(4),
                                 .max_tranches = choices.below(3),
                                 .io_bucket_count = WAITLAB_BUCKET_COUNT + 1 - choices.below(8),
                                 .first_position = uint64_t{1} << 33};
  const bool is_valid = config.slot_count != 0 && config.ring_capacity % 3 != 0 &&
                        config.io_bucket_count <= WAITLAB_BUCKET_COUNT;
  const CountingHost host(choices.below(32));
  record::Collector* collector = record::Collector::create(config);
  require((collector != nullptr) == (is_valid && !host.has_refused()),
          "the collector is wrong about whether it can start");
  if (collector != nullptr) {
    record::Slot& slot = collector->slot(0);
    check_call_timer(*collector, choices);
    check_totals_overflow(slot.ledger, choices);
    if (record::Ring* ring = slot.ring.attach(1, config)) check_far_link(slot.ring, *ring, choices);
    record::Collector::destroy(collector);
  }
  require(host.block_count() == 0, "the collector leaks shared memory, or frees it twice");
}

}  // namespace
}  // namespace waitlab::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace waitlab;
  const sim::Choices choices({data, size});
  fuzz::check_whole_run(choices, sim::Focus::kLifecycle);
  fuzz::check_collector_life(choices);
  return 0;
}
