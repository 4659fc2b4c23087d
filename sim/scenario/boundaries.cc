#include "sim/scenario/boundaries.h"

#include "sim/scenario/grammar.h"

namespace waitlab::sim::boundary {
namespace {

constexpr uint32_t kLwLockClass = 1;
constexpr uint32_t kClassCount = 14;  // Two more than a server has.
constexpr std::array kEdgeIds = {0U,  1U,   15U,  16U,  31U,  32U,    63U,
                                 64U, 127U, 128U, 255U, 256U, 32768U, 65535U};

// One less, the same, or one more.
int64_t about(Choices& choices, int64_t value) { return value + 1 - choices.below(3); }

void add_each_id(std::vector<uint32_t>& events, uint32_t event_class, uint32_t first,
                 uint32_t count) {
  for (uint32_t id = first; id < first + count; ++id) events.push_back(event_class << 24 | id);
}

}  // namespace

uint64_t position(Choices& choices) {
  constexpr std::array kBits = {31, 32, 31, 32, 8, 15, 16, 30, 33, 48, 53, 60};
  const int bit = choices.one_of(kBits);
  return (uint64_t{1} << bit) - choices.below(8);
}

uint32_t pid(Choices& choices) {
  // The third is the most that Linux allows.
  return choices.one_of(std::array{1U, 32767U, 4194303U, 255U, 65535U, 16777215U, kFirstPidMax});
}

int64_t query_id(Choices& choices) {
  const uint64_t power = uint64_t{1} << choices.one_of(std::array{0, 63, 31, 32, 53, 62});
  const uint64_t id = power - choices.below(3);
  return static_cast<int64_t>(choices.chance(1, 2) ? -id : id);
}

uint32_t error_number(Choices& choices) {
  constexpr uint32_t kLinuxErrnoMax = 133;
  if (!choices.chance(1, 8)) return choices.below(kLinuxErrnoMax + 1);
  return choices.one_of(std::array{0U, 255U, 256U, 4095U, 65536U});
}

int64_t leap_ns(Choices& choices) {
  const uint32_t bit = choices.chance(1, 4) ? 62 : choices.between(30, 62);
  const int64_t size_ns = (int64_t{1} << bit) - choices.below(2);
  if (!choices.chance(1, 4)) return size_ns;
  return choices.chance(1, 2) ? -size_ns : -1;
}

uint32_t count(Choices& choices, uint32_t ring_records) {
  if (choices.blindly_one_in(64)) return static_cast<uint32_t>(about(choices, 256));
  if (ring_records > 64 || !choices.chance(1, 2)) return choices.between(1, 3);
  return std::max(1U, static_cast<uint32_t>(about(choices, ring_records)));
}

uint32_t operation_count(Choices& choices) {
  return choices.one_of(std::array{1U, 0U, 16U, 1U, 0U, 255U, 65536U, kCountMax});
}

uint32_t tranche_count(Choices& choices) {
  if (choices.blindly_one_in(4096)) return 65534;
  if (choices.chance(1, 8)) return choices.one_of(std::array{15U, 17U, 31U, 32U, 33U, 64U, 192U});
  return choices.one_of(std::array{16U, 1U, 2U, 3U, 16U});
}

uint32_t io_bucket_count(Choices& choices) {
  return choices.one_of(std::array{32U, 16U, 2U, 32U, 31U, 3U});
}

size_t slot_count(Choices& choices, size_t min) {
  if (choices.blindly_one_in(256)) return choices.one_of(std::array{33U, kSearchThreadsMax, 17U});
  return choices.chance(1, 8) ? min + choices.between(1, 5) : min;
}

uint32_t event(Choices& choices) {
  const uint32_t event_class = choices.chance(1, 16) ? choices.one_of(std::array{127U, 128U, 255U})
                                                     : choices.between(1, kClassCount - 1);
  return event_class << 24 | choices.one_of(kEdgeIds);
}

std::vector<uint32_t> table_filling(Choices& choices, const Settings& settings) {
  std::vector<uint32_t> events;
  const uint32_t over_count = std::min(settings.max_tranches, 192U) + 2;
  if (choices.blindly_one_in(32)) {
    // Every row at once. No class has room for more ids than this.
    for (uint32_t event_class = kLwLockClass + 1; event_class < kClassCount; ++event_class)
      add_each_id(events, event_class, 0, 129);
    add_each_id(events, kLwLockClass, 0, over_count);
  } else if (choices.chance(1, 3)) {
    // Where classes meet, a slip in an index gives an event the row of another class's.
    const uint32_t size = choices.one_of(std::array{32U, 16U, 128U});
    for (uint32_t event_class = 1; event_class < kClassCount; ++event_class) {
      add_each_id(events, event_class, 0, 2);
      add_each_id(events, event_class, size - 1, 2);
    }
  } else if (choices.chance(1, 2)) {
    add_each_id(events, kLwLockClass, choices.one_of(std::array{0U, 127U, 65536 - over_count}),
                over_count);
  } else {
    while (events.size() < over_count)
      events.push_back(colliding_tranche(static_cast<uint32_t>(events.size())));
  }
  return events;
}

void total_at_limit(Choices& choices, uint32_t event, std::vector<ProcessStep>& steps) {
  steps.emplace_back(process::Wait{.event = event, .leap_ns = kLeapNsMax});
  steps.emplace_back(process::Wait{.event = event, .leap_ns = kLeapNsMax - choices.below(2)});
}

void every_kind_of_io(Choices& choices, std::vector<ProcessStep>& steps) {
  const Duration duration = Duration::of(int64_t{1} << choices.below(42));
  for (uint32_t object = 0; object < kIoObjectNames.size(); ++object) {
    for (uint32_t context = 0; context < kIoContextNames.size(); ++context) {
      for (uint32_t operation = 0; operation < kIoOperationNames.size(); ++operation) {
        const uint32_t io = io_code({static_cast<uint8_t>(object), static_cast<uint8_t>(context),
                                     static_cast<uint8_t>(operation)});
        // A count of its own, so that no two cells can change places unseen.
        steps.emplace_back(process::Io{io, duration, static_cast<uint32_t>(steps.size())});
      }
    }
  }
  steps.emplace_back(process::FlushIo{true});
}

void flushes_on_time(Choices& choices, std::vector<ProcessStep>& steps) {
  constexpr int64_t kSecondNs = 1'000'000'000;
  constexpr int64_t kCallNs = 50;  // What the model charges for each call to the subject.
  const process::Io sample = {io_code({2, 3, 7}), Duration::of(1'000), 1};
  steps.insert(steps.end(), {sample, process::FlushIo{}, sample});
  int64_t pause_ns = kSecondNs - 2 * kCallNs;
  if (choices.chance(1, 2)) {
    steps.emplace_back(process::FlushIo{});  // Too soon, so the minute begins.
    pause_ns = 60 * kSecondNs - kCallNs;
  }
  steps.emplace_back(process::Sleep{Duration::of(about(choices, pause_ns))});
  steps.emplace_back(process::FlushIo{});
}

}  // namespace waitlab::sim::boundary
