// The recorder on its production platform, in this process.
#include <benchmark/benchmark.h>

#include <memory>
#include <random>
#include <set>
#include <vector>

#include "bench/benchmarks.h"
#include "hooks/record/recorder.h"

// Each function has a section to itself, whose bounds the linker supplies.
extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier)
extern const char __start_timed_site[], __stop_timed_site[];
extern const char __start_untimed_site[], __stop_untimed_site[];
// NOLINTEND(bugprone-reserved-identifier)

[[gnu::used, gnu::section("timed_site")]] void wait_timed(waitlab::record::WaitPoint& point,
                                                          void (*block)()) {
  point.start(0x0A000001);
  block();
  point.end();
}
[[gnu::used, gnu::section("untimed_site")]] void wait_untimed(volatile uint32_t* word,
                                                              void (*block)()) {
  *word = 0x0A000001;
  block();
  *word = 0;
}
}

namespace waitlab::bench {
namespace {

using record::Collector;

constexpr uint32_t kRingCapacity = 131'072;

struct Traced {
  explicit Traced(waitlab_level level) {
    recorder.set_level(level);
    recorder.safe_point();
    // As in a real backend, the waits are those of a statement that is executing.
    state = {
        .serving = true, .transaction = WAITLAB_LIVE_TRANSACTION, .query_string = 1, .portal = 1};
    recorder.observe({.kind = WAITLAB_ENTER, .frame = WAITLAB_EXECUTOR_START});
  }

  std::unique_ptr<Collector, void (*)(Collector*)> collector{
      Collector::create({.slot_count = 1,
                         .ring_capacity = kRingCapacity,
                         .max_tranches = 192,
                         .io_bucket_count = 32}),
      Collector::destroy};
  volatile uint32_t wait_word = 0;
  waitlab_server_state state{};
  record::Recorder recorder{*collector, {0, {1, 1}, 1, &wait_word, &state}};
};

struct PlannedWait {
  uint32_t event = 0;
  int64_t duration_ns = 0;
};

// Too many for the processor to learn their order.
constexpr size_t kPlannedWaitCount = 16'384;

// Each wait is any of 48 events, a third of them LWLocks, and falls in any of the buckets.
const std::vector<PlannedWait>& planned_waits() {
  static const auto kWaits = [] {
    std::mt19937 random(1);
    std::set<uint32_t> distinct;
    while (distinct.size() < 16)
      distinct.insert(record::kLwLockClass << 24 | static_cast<uint32_t>(random() % 100));
    while (distinct.size() < 48) {
      const auto event_class = static_cast<uint32_t>(random() % record::kClassCapacities.size());
      const auto id = static_cast<uint32_t>(random() % 128);
      if (id < record::kClassCapacities[event_class]) distinct.insert(event_class << 24 | id);
    }
    const std::vector<uint32_t> events(distinct.begin(), distinct.end());
    std::vector<PlannedWait> waits(kPlannedWaitCount);
    for (PlannedWait& wait : waits) {
      wait = {events[random() % events.size()], int64_t{512} << random() % WAITLAB_BUCKET_COUNT};
    }
    return waits;
  }();
  return kWaits;
}

// No time passes in a wait. Its end is read from a clock that is set ahead by its duration, which
// only the CPU's counter allows: with any other clock the waits are empty.
template <typename Start, typename End>
void time_planned_waits(benchmark::State& state, Start start, End end) {
  const PlannedWait* const waits = planned_waits().data();
  int64_t& clock_origin_ns = platform::counter_scale.origin_ns;
  const int64_t true_origin_ns = clock_origin_ns;
  size_t turn = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const PlannedWait& wait = waits[turn++ % kPlannedWaitCount];
    start(wait.event);
    clock_origin_ns = true_origin_ns + wait.duration_ns;
    benchmark::ClobberMemory();
    end();
    clock_origin_ns = true_origin_ns;
  }
}

void hook_pair(benchmark::State& state, waitlab_level level) {
  Traced process(level);
  record::WaitPoint& point = process.recorder.wait_point();
  const auto start = [&](uint32_t event) { point.start(event); };
  const auto end = [&] { point.end(); };
  // A backend pays for the first touch of its ring and rows once, and not for each wait.
  for (size_t turn = 0; turn < kRingCapacity; ++turn) {
    start(planned_waits()[turn % kPlannedWaitCount].event);
    end();
  }
  time_planned_waits(state, start, end);
}

template <int64_t (*kClock)()>
void two_clock_reads(benchmark::State& state) {
  int64_t start_ns = 0;
  time_planned_waits(
      state, [&](uint32_t /*event*/) { start_ns = kClock(); },
      [&] { benchmark::DoNotOptimize(kClock() - start_ns); });
}

void timed_io_with_histogram(benchmark::State& state) {
  Traced process(WAITLAB_OFF);
  for ([[maybe_unused]] auto iteration : state) {
    const int64_t start_ns = platform::now_ns();
    benchmark::ClobberMemory();
    process.recorder.count_io({0, 3, 6}, 1, platform::now_ns() - start_ns);
  }
}

constexpr std::array<waitlab_io_kind, 3> kCellsInUse = {{{0, 3, 6}, {0, 3, 7}, {2, 3, 1}}};

void sparse_flush(benchmark::State& state) {
  record::IoHistograms shared(WAITLAB_BUCKET_COUNT);
  record::PendingIo pending(shared, 1);
  for ([[maybe_unused]] auto iteration : state) {
    for (const waitlab_io_kind kind : kCellsInUse) pending.count(kind, 1, 50'000);
    pending.flush(/*force=*/true);
  }
}

// As proposed for PostgreSQL: a cell for every object, context and operation, all merged and
// cleared.
void dense_flush(benchmark::State& state) {
  constexpr size_t kCellCount =
      size_t{record::kIoObjectCount} * record::kIoContextCount * record::kIoOperationCount;
  using Table = std::array<uint64_t, kCellCount * WAITLAB_BUCKET_COUNT>;
  const auto tables = std::make_unique<std::pair<Table, Table>>();
  Table& pending = tables->first;
  Table& shared = tables->second;
  for ([[maybe_unused]] auto iteration : state) {
    for (const waitlab_io_kind kind : kCellsInUse)
      ++pending[record::IoCells::key(kind) * WAITLAB_BUCKET_COUNT + 3];
    benchmark::DoNotOptimize(platform::now_ns());
    platform::lock(2, platform::LockMode::kExclusive);
    for (size_t i = 0; i < pending.size(); ++i) shared[i] += pending[i];
    platform::unlock(2);
    pending.fill(0);
    benchmark::DoNotOptimize(*tables);
  }
}

}  // namespace

void register_hook_benchmarks() {
  platform::calibrate_clock();
  for (auto* benchmark : {
           benchmark::RegisterBenchmark("pair_trace", hook_pair, WAITLAB_TRACE),
           benchmark::RegisterBenchmark("pair_stats", hook_pair, WAITLAB_STATS),
           benchmark::RegisterBenchmark("pair_no_hook", hook_pair, WAITLAB_OFF),
           benchmark::RegisterBenchmark("two_clock_reads", two_clock_reads<platform::now_ns>),
           benchmark::RegisterBenchmark("two_gettime_calls",
                                        two_clock_reads<platform::system_now_ns>),
           benchmark::RegisterBenchmark("timed_io_with_histogram", timed_io_with_histogram),
           benchmark::RegisterBenchmark("sparse_flush", sparse_flush),
           benchmark::RegisterBenchmark("dense_flush", dense_flush),
       }) {
    benchmark->MinTime(0.03)->Repetitions(15);
  }
}

size_t wait_site_bytes() {
  return (__stop_timed_site - __start_timed_site) - (__stop_untimed_site - __start_untimed_site);
}

}  // namespace waitlab::bench
