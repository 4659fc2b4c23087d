// The ring, the statistics and the I/O histograms as state machines. rapidcheck draws a sequence of
// commands, runs it on the real thing and on a model made of standard containers, and shrinks any
// sequence on which they differ.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <rapidcheck/state.h>

#include <map>

#include "properties/native/native_process.h"

namespace waitlab::record {
namespace {

uint32_t any_below(uint32_t bound) { return *rc::gen::resize(100, rc::gen::inRange(0U, bound)); }
uint64_t any_duration_ns() { return (uint64_t{1} << any_below(44)) - any_below(2); }

// One command type for each machine keeps the templates few: `Machine` gives the meanings.
template <typename Machine>
struct Action : rc::state::Command<typename Machine::Model, Machine> {
  using Model = typename Machine::Model;

  void apply(Model& model) const override { Machine::predict(model, verb, argument, duration_ns); }
  void run(const Model& before, Machine& machine) const override {
    machine.perform(before, verb, argument, duration_ns);
    machine.compare(this->nextState(before));
  }
  void show(std::ostream& out) const override {
    out << Machine::kVerbs[verb] << ' ' << argument << ' ' << duration_ns;
  }

  uint32_t verb = any_below(Machine::kVerbs.size());
  uint32_t argument = any_below(12);
  uint64_t duration_ns = any_duration_ns();
};

template <typename Machine>
void check_machine(Machine& machine, const typename Machine::Model& model) {
  rc::state::check(model, machine, rc::state::gen::execOneOfWithArgs<Action<Machine>>());
}

struct RingMachine {
  static constexpr std::array kVerbs = {"append", "append", "poll", "attach"};
  struct Model {
    waitlab_config config;
    std::vector<int64_t> values;  // Everything that the current ring was ever given.
    size_t polled = 0;

    [[nodiscard]] size_t oldest() const {
      return values.size() - std::min<size_t>(values.size(), config.ring_capacity);
    }
  };

  static void predict(Model& model, uint32_t verb, uint32_t count, uint64_t value) {
    for (uint32_t i = 0; verb < 2 && i < count; ++i)
      model.values.push_back(static_cast<int64_t>(value + i));
    if (verb == 2)
      model.polled = std::min(model.values.size(), std::max(model.polled, model.oldest()) + count);
    if (verb == 3) model = {model.config};
  }

  void perform(const Model& model, uint32_t verb, uint32_t count, uint64_t value) {
    for (uint32_t i = 0; verb < 2 && i < count; ++i)
      ring->append({.value = static_cast<int64_t>(value + i)});
    if (verb == 3) ring = slot.attach(7, model.config);
    if (verb != 2) return;
    const TraceCopy copy(slot, cursor, count);
    const size_t first = std::max(model.polled, model.oldest());
    RC_ASSERT(copy.read.lost_count == first - model.polled);
    RC_ASSERT(copy.records.size() == std::min<size_t>(count, model.values.size() - first));
    for (size_t i = 0; i < copy.records.size(); ++i)
      RC_ASSERT(copy.records[i].value == model.values[first + i]);
    cursor = copy.read.next;
  }

  void compare(const Model& model) const {
    const TraceCopy copy(slot);
    RC_ASSERT(copy.read.lost_count == model.oldest());
    RC_ASSERT(copy.records.size() == model.values.size() - model.oldest());
    for (const waitlab_record& record : copy.records) {
      RC_ASSERT(record.value == model.values.at(record.position - model.config.first_position));
    }
  }

  RingSlot slot;
  Ring* ring = nullptr;
  waitlab_cursor cursor{};
};

RC_GTEST_PROP(StateMachine, RingKeepsTheNewestAndCountsTheRest, ()) {
  const uint64_t first_position = any_below(2) == 0 ? 0 : (uint64_t{1} << 31) - any_below(40);
  const RingMachine::Model model = {
      {.ring_capacity = 1U << any_below(5), .first_position = first_position}};
  RingMachine machine;
  machine.ring = machine.slot.attach(7, model.config);
  check_machine(machine, model);
}

struct StatisticsMachine {
  static constexpr std::array kVerbs = {"add", "add", "add", "add", "reset", "request", "succeed"};
  static constexpr uint32_t kTranches = 3;
  // Two flat events, two that overflow the flat table, and tranches that share a home.
  static constexpr std::array<uint32_t, 12> kEvents = {
      kReadEvent, kReadEvent, kLockEvent, 0x03000020, 0x02000000, 0x01000001,
      0x01000021, 0x01000041, 0x01000061, 0x0100FFFF, 0x01000001, 0x0A00007F};
  struct Model {
    waitlab_owner owner = {1, 1};
    std::map<uint32_t, std::vector<uint64_t>> durations;
    uint64_t flat_overflows = 0;
    uint64_t tranche_overflows = 0;
    uint64_t resets = 0;
    bool requested = false;
  };

  static void predict(Model& model, uint32_t verb, uint32_t index, uint64_t duration_ns) {
    if (verb == 4)
      model = {.owner = model.owner, .resets = model.resets + 1, .requested = model.requested};
    if (verb == 5) model.requested = true;
    if (verb == 6) model = {.owner = {1, model.owner.start_time + 1}};
    if (verb >= 4) return;
    if (model.requested) model = {.owner = model.owner, .resets = model.resets + 1};
    const uint32_t event = kEvents[index];
    const auto tranche_count =
        std::distance(model.durations.begin(), model.durations.lower_bound(0x02000000));
    if (index == 3 || index == 4) {
      ++model.flat_overflows;
    } else if (event >> 24 == 1 && tranche_count == kTranches && !model.durations.contains(event)) {
      ++model.tranche_overflows;
    } else {
      model.durations[event].push_back(duration_ns);
    }
  }

  void perform(const Model& model, uint32_t verb, uint32_t index, uint64_t duration_ns) {
    if (verb < 4) statistics.add(kEvents[index], duration_ns);
    if (verb == 4) statistics.reset();
    if (verb == 5) RC_ASSERT(statistics.request_reset(model.owner));
    if (verb != 6) return;
    statistics.claim({1, model.owner.start_time + 1});
    RC_ASSERT_FALSE(statistics.request_reset(model.owner));
    RC_ASSERT(StatisticsCopy(statistics, model.owner).result == WAITLAB_ABSENT);
  }

  void compare(const Model& model) const {
    const StatisticsCopy copy(statistics, model.owner);
    RC_ASSERT(copy.rows.size() == model.durations.size());
    RC_ASSERT(copy.read.flat_overflow_count == model.flat_overflows);
    RC_ASSERT(copy.read.lwlock_overflow_count == model.tranche_overflows);
    RC_ASSERT(copy.read.reset_count == model.resets);
    for (const waitlab_event_statistics& row : copy.rows) {
      waitlab_event_statistics expected = {};
      for (const uint64_t duration_ns : model.durations.at(row.event)) {
        int bucket = 31;
        while (bucket > 0 && duration_ns < uint64_t{512} << bucket) --bucket;
        ++expected.calls;
        ++expected.buckets[bucket];
        expected.total_ns += duration_ns;
        expected.max_ns = std::max(expected.max_ns, duration_ns);
      }
      RC_ASSERT(row.calls == expected.calls && row.total_ns == expected.total_ns &&
                row.max_ns == expected.max_ns);
      RC_ASSERT(std::equal(row.buckets, row.buckets + WAITLAB_BUCKET_COUNT, expected.buckets));
    }
  }

  Statistics statistics{kTranches};
};

RC_GTEST_PROP(StateMachine, StatisticsEqualTheirModel, ()) {
  StatisticsMachine machine;
  machine.statistics.claim({1, 1});
  check_machine(machine, {});
}

// Two processes of one backend type. A command's argument picks the process, the operation, and an
// operation count that may be 0.
struct IoMachine {
  static constexpr std::array kVerbs = {"count", "count", "count", "flush", "reset"};
  static constexpr uint32_t kBuckets = 16;
  static constexpr int kOperations = -1;
  using Cells =
      std::map<std::pair<int, int>, uint64_t>;  // By operation, and bucket or kOperations.
  struct Model {
    std::array<Cells, 2> pending;
    Cells shared;
  };

  static uint8_t operation_of(uint32_t argument) {
    return static_cast<uint8_t>(5 + argument / 2 % 3);
  }

  static void predict(Model& model, uint32_t verb, uint32_t argument, uint64_t duration_ns) {
    Cells& pending = model.pending[argument % 2];
    if (verb < 3) {
      int bucket = kBuckets - 1;
      while (bucket > 0 && duration_ns < uint64_t{4096} << bucket) --bucket;
      ++pending[{operation_of(argument), bucket}];
      if (argument >= 6) ++pending[{operation_of(argument), kOperations}];
    } else if (verb == 3) {
      for (const auto& [key, count] : pending) model.shared[key] += count;
      pending.clear();
    } else {
      model.shared.clear();
    }
  }

  void perform(const Model& /*model*/, uint32_t verb, uint32_t argument, uint64_t duration_ns) {
    PendingIo& process = argument % 2 == 0 ? first : second;
    if (verb < 3)
      RC_ASSERT(process.count({0, 3, operation_of(argument)}, argument / 6, duration_ns));
    if (verb == 3) RC_ASSERT(process.flush(/*force=*/true) == WAITLAB_IO_FLUSHED);
    if (verb == 4) shared.reset();
  }

  void compare(const Model& model) const {
    std::array<waitlab_io_cell, WAITLAB_IO_CELLS_MAX> cells{};
    shared.snapshot(1, cells.data());
    Cells seen;
    for (const waitlab_io_cell& cell : cells) {
      if (cell.operation_count != 0)
        seen[{cell.kind.operation, kOperations}] = cell.operation_count;
      for (int bucket = 0; bucket < WAITLAB_BUCKET_COUNT; ++bucket) {
        if (cell.buckets[bucket] != 0) seen[{cell.kind.operation, bucket}] = cell.buckets[bucket];
      }
    }
    const bool equal = seen == model.shared;
    RC_ASSERT(equal);
  }

  IoHistograms shared{kBuckets};
  PendingIo first{shared, 1};
  PendingIo second{shared, 1};
};

RC_GTEST_PROP(StateMachine, IoHistogramsEqualTheirModel, ()) {
  IoMachine machine;
  check_machine(machine, {});
}

}  // namespace
}  // namespace waitlab::record
