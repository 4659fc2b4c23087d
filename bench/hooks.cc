// The recorder on its production platform, in this process.
#include <benchmark/benchmark.h>

#include <memory>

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
      Collector::create(
          {.slot_count = 1, .ring_capacity = 131072, .max_tranches = 192, .io_bucket_count = 32}),
      Collector::destroy};
  volatile uint32_t wait_word = 0;
  waitlab_server_state state{};
  record::Recorder recorder{*collector, {0, {1, 1}, 1, &wait_word, &state}};
};

void hook_pair(benchmark::State& state, waitlab_level level) {
  Traced process(level);
  record::WaitPoint& point = process.recorder.wait_point();
  uint32_t turn = 0;
  for ([[maybe_unused]] auto iteration : state) {
    point.start(0x0A000000 + turn++ % 8);
    benchmark::ClobberMemory();
    point.end();
  }
}

template <int64_t (*kClock)()>
void two_clock_reads(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    const int64_t start_ns = kClock();
    benchmark::ClobberMemory();
    benchmark::DoNotOptimize(kClock() - start_ns);
  }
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
