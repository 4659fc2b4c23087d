#include <algorithm>

#include "hooks/trace/event_classes.h"
#include "sim/scenario/boundaries.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

using namespace process;

// How much each focus likes an operation, in a writer's hands or a reader's.
struct Taste {
  ProcessStep step;
  bool for_writer;
  std::array<uint8_t, 6> weights;  // Ring, hooks, lifecycle, statistics, I/O, server.
};

// clang-format off
constexpr auto kTastes = std::to_array<Taste>({
    {Wait{},           true,  {24, 12, 12, 24,  1, 0}},
    {Retry{},          true,  { 0,  3,  0,  0,  0, 0}},
    {Start{},          true,  { 0,  8,  3,  0,  0, 0}},
    {End{},            true,  { 0,  8,  3,  0,  0, 0}},
    {Error{},          true,  { 0,  3,  0,  0,  0, 0}},
    {Flush{},          true,  { 4,  1,  2,  6,  0, 0}},
    {Mark{},           true,  { 8,  4,  4,  4,  0, 0}},
    {Capture{},        true,  { 1,  3, 10,  4,  0, 0}},
    {SafePoint{},      true,  { 0,  1,  3,  0,  0, 0}},
    {Hook{},           true,  { 0,  6,  0,  0,  0, 0}},
    {Unhook{},         true,  { 0,  2,  0,  0,  0, 0}},
    {HooksOff{},       true,  { 0,  3,  0,  0,  0, 0}},
    {HooksOn{},        true,  { 0,  5,  0,  0,  0, 0}},
    {Restart{},        true,  { 0,  0,  8,  4,  2, 0}},
    {Exit{},           true,  { 1,  0,  3,  0,  1, 0}},
    {Reset{},          true,  { 0,  1,  1,  5,  0, 0}},
    {Io{},             true,  { 0,  0,  0,  0, 16, 0}},
    {FlushIo{},        true,  { 0,  0,  0,  0, 14, 0}},
    {Sleep{},          true,  { 0,  0,  0,  0,  5, 0}},
    {Errno{},          true,  { 0,  4,  0,  0,  0, 0}},
    {QueryId{},        true,  { 3,  0,  0,  0,  0, 0}},
    {ReadTrace{},      false, {12,  4,  6,  0,  0, 4}},
    {Poll{},           false, {12,  2,  8,  0,  0, 4}},
    {Sweep{},          false, { 1,  0,  4,  0,  0, 1}},
    {ReadStatistics{}, false, { 0,  2,  4, 12,  0, 2}},
    {Reset{},          false, { 0,  0,  4,  8,  0, 1}},
    {ResetAll{},       false, { 0,  0,  1,  2,  0, 1}},
    {ReadTotals{},     false, { 0,  1,  2,  8,  0, 1}},
    {ResetTotals{},    false, { 0,  0,  1,  3,  0, 1}},
    {ReadIo{},         false, { 0,  0,  0,  0,  8, 0}},
    {ResetIo{},        false, { 0,  0,  0,  0,  3, 0}},
    {Sleep{},          false, { 0,  0,  0,  0,  0, 3}},
});
// clang-format on

template <typename Step>
size_t index_of() {
  return std::ranges::find_if(kTastes, [](const Taste& it) { return is<Step>(it.step); }) -
         kTastes.begin();
}

class ProcessGenerator {
 public:
  ProcessGenerator(Choices& choices, Focus focus, Scenario& scenario)
      : choices_(choices), focus_(focus), scenario_(scenario) {}

  void generate() {
    scenario_.actors.reserve(4);
    draw_settings();
    draw_events();
    // Now and then a second focus is mixed in, for the bugs that need both.
    const size_t own = static_cast<size_t>(focus_) - 1;
    const size_t other =
        focus_ != Focus::kServer && choices_.chance(1, 4) ? choices_.below(5) : own;
    for (size_t i = 0; i < kTastes.size(); ++i) {
      const uint32_t weight = kTastes[i].weights[own] + kTastes[i].weights[other];
      const bool dropped = i != 0 && weight != 0 && choices_.chance(1, 4);
      (kTastes[i].for_writer ? writer_weights_ : reader_weights_)[i] = dropped ? 0 : weight;
    }
    // Many of the reference patch's bugs came as a slot changed hands.
    const bool is_succession = focus_ == Focus::kLifecycle && choices_.blindly_one_in(2);
    if (is_succession || (focus_ != Focus::kServer && choices_.chance(1, 3))) {
      narrow_to_one_race(is_succession);
    }
    writer_count_ = static_cast<uint32_t>(scenario_.actors.size());
    if (focus_ != Focus::kServer) {
      writer_weights_[0] += 1;
      writer_count_ = choices_.chance(focus_ == Focus::kIo ? 3 : 1, 5) ? 2 : 1;
      for (uint32_t i = 0; i < writer_count_; ++i) add_writer(i);
    }
    const uint32_t reader_count = choices_.one_of(std::array{1U, 1U, 1U, 2U});
    for (uint32_t i = 0; i < reader_count; ++i) add_reader(i);
    if (focus_ != Focus::kServer) move_to_other_slots();
  }

 private:
  // So that a sum may pass 2^63, and never 2^64, past which nothing is promised of it.
  static constexpr uint32_t kLeapCountMax = 3;

  using Weights = std::array<uint32_t, kTastes.size()>;

  // One operation of the reader's, over and over, against one of the writer's between its waits. A
  // window of a few steps is rarely hit by an operation that comes up once.
  void narrow_to_one_race(bool is_succession) {
    if (reader_weights_ == Weights{}) return;
    Weights disturbances = writer_weights_;
    disturbances[0] = 1;  // Waits are there in any case.
    const size_t reading = choices_.weighted(reader_weights_);
    const size_t writing = is_succession ? index_of<Restart>() : choices_.weighted(disturbances);
    reader_weights_ = writer_weights_ = {};
    reader_weights_[reading] = 1;
    writer_weights_[writing] = 4;
    if (focus_ == Focus::kIo) {
      for (const size_t index : {index_of<Io>(), index_of<FlushIo>(), index_of<Sleep>()})
        writer_weights_[index] += 4;
    } else {
      writer_weights_[index_of<Wait>()] += 4;
    }
    // A successor is most at risk when its predecessor had no time to tidy up.
    if (is<Restart>(kTastes[writing].step) && choices_.chance(1, 2)) {
      scenario_.settings.faults |= 1U << fault_named("kill");
    }
    is_narrow_ = true;
  }

  void draw_settings() {
    Settings& settings = scenario_.settings;
    if (focus_ != Focus::kServer) {
      settings.ring_records = 1U << choices_.below(focus_ == Focus::kRing ? 3 : 6);
      if (choices_.chance(1, 32)) settings.ring_records = 1U << choices_.below(11);
      settings.capture = WAITLAB_TRACE - (focus_ == Focus::kRing ? 0 : choices_.below(3));
    }
    if (choices_.chance(1, 3)) settings.first_position = boundary::position(choices_);
    if (choices_.chance(1, 8)) settings.first_pid = boundary::pid(choices_);
    settings.max_tranches = boundary::tranche_count(choices_);
    if (focus_ == Focus::kIo) settings.io_buckets = boundary::io_bucket_count(choices_);
    settings.weak_memory = choices_.chance(1, 4) ? 0 : 1;
    for (FaultId fault = 0; fault < kModelFaultCount; ++fault) {
      const bool favoured = focus_ == kFaults[fault].favoured_by;
      if (choices_.chance(favoured ? 4 : 1, 10)) settings.faults |= 1U << fault;
    }
    if (focus_ != Focus::kServer && choices_.chance(1, 8)) leaps_left_ = kLeapCountMax;
  }

  // A few events, so that they repeat: ordinary ones, tranches that collide, and boundaries.
  void draw_events() {
    events_.reserve(6);
    do {
      uint32_t event = event_code("IO", "DataFileRead") + choices_.below(3);
      switch (choices_.below(9)) {
        case 4: event = WAITLAB_CLIENT_READ; break;
        case 5:
        case 6: event = boundary::colliding_tranche(choices_.below(6)); break;
        case 7:
        case 8: event = boundary::event(choices_); break;
        default: break;
      }
      events_.push_back(event);
    } while (events_.size() < 6 && choices_.chance(2, 3));
  }

  // Near the edge of a bucket, which is a power of two.
  Duration any_duration() {
    const uint32_t bit = choices_.chance(1, 8) ? choices_.below(42) : choices_.between(9, 20);
    return Duration::of((int64_t{1} << bit) - choices_.below(2));
  }

  void add_writer(uint32_t index) {
    Actor actor = {.name = index == 0 ? "writer" : "writer2", .is_client = false};
    actor.process_steps.reserve(16);
    if (focus_ == Focus::kIo && choices_.chance(1, 2))
      actor.backend_type = choices_.below(kBackendTypeNames.size());
    if (scenario_.settings.capture == WAITLAB_OFF) {
      if (focus_ == Focus::kHooks) actor.process_steps.push_back(draw_step(Hook{}, index));
      actor.process_steps.emplace_back(Capture{Level(WAITLAB_TRACE - choices_.below(2))});
    }
    if (index == 0) add_opening(actor.process_steps);
    const size_t size_max = actor.process_steps.size() + 32;
    const bool is_brief = is_narrow_ && focus_ != Focus::kIo;
    do {
      const bool reads = !is_narrow_ && choices_.chance(1, 16);
      add_step(actor, reads ? reader_weights_ : writer_weights_, index);
    } while (actor.process_steps.size() < size_max && choices_.chance(is_brief ? 4 : 7, 8));
    // What the race did to the writer shows only in what it records afterwards.
    if (is_brief) actor.process_steps.push_back(draw_step(Wait{}, index));
    scenario_.actors.push_back(std::move(actor));
  }

  // Now and then, lines that bring a table or a timer to its edge, as single draws never would.
  void add_opening(std::vector<ProcessStep>& steps) {
    if (focus_ == Focus::kIo && choices_.chance(1, 4)) {
      return choices_.chance(1, 3) ? boundary::every_kind_of_io(choices_, steps)
                                   : boundary::flushes_on_time(choices_, steps);
    }
    if (focus_ == Focus::kHooks && choices_.chance(1, 8)) return hide_two_edges(steps);
    if (focus_ != Focus::kStatistics || !choices_.chance(1, 8)) return;
    if (choices_.chance(1, 3)) {
      leaps_left_ = 1;
      return boundary::total_at_limit(choices_, events_[0], steps);
    }
    const std::vector<uint32_t> events = boundary::table_filling(choices_, scenario_.settings);
    // An event that has a row may take another path the second time.
    for (int round = 0; round < (events.size() < 100 ? 2 : 1); ++round) {
      for (const uint32_t event : events) steps.emplace_back(Wait{event, any_duration()});
    }
    // Those that came last are the ones that only just fit, or did not.
    events_.insert(events_.end(), events.end() - 3, events.end());
    events_.push_back(choices_.one_of(events));
  }

  // The subject sees one wait's start and the next one's end, and nothing between.
  void hide_two_edges(std::vector<ProcessStep>& steps) {
    const Start start = {choices_.one_of(events_)};
    steps.insert(steps.end(), {start, HooksOff{}, End{}, start, HooksOn{}, End{}});
  }

  // Writers came first. Now they may be last, and behind any number of idle processes.
  void move_to_other_slots() {
    if (!choices_.chance(1, 4)) return;
    std::vector<Actor>& actors = scenario_.actors;
    const size_t count = boundary::slot_count(choices_, actors.size());
    while (actors.size() < count) {
      actors.push_back({.name = "idle" + std::to_string(actors.size()), .is_client = false});
    }
    std::ranges::reverse(actors);
    for (Actor& actor : actors) {
      for (ProcessStep& step : actor.process_steps) {
        if (uint32_t* slot = fields_of(step).actor)
          *slot = static_cast<uint32_t>(count - 1 - *slot);
      }
    }
  }

  void add_reader(uint32_t index) {
    Actor actor = {.name = index == 0 ? "reader" : "reader2", .is_client = false};
    actor.process_steps.reserve(8);
    // Left to itself a reader is done long before its writer, so some take their time.
    const bool is_paced = is_narrow_ && choices_.chance(1, 2);
    do {
      if (is_paced) actor.process_steps.emplace_back(Sleep{any_duration()});
      add_step(actor, reader_weights_, choices_.below(writer_count_));
    } while (actor.process_steps.size() < 10 && choices_.chance(is_narrow_ ? 11 : 8, 12));
    scenario_.actors.push_back(std::move(actor));
  }

  void add_step(Actor& actor, const Weights& weights, uint32_t target) {
    if (weights == Weights{}) return;
    actor.process_steps.push_back(draw_step(kTastes[choices_.weighted(weights)].step, target));
  }

  ProcessStep draw_step(ProcessStep step, uint32_t target) {
    const StepFields its = fields_of(step);
    const uint32_t ring_records = scenario_.settings.ring_records;
    const auto choose = [&](uint32_t value) { *its.choice = static_cast<uint8_t>(value); };
    if (is<Wait, Retry>(step)) {
      *its.duration = any_duration();
      *its.times = choices_.one_of(std::array{1U, 1U, 1U, 2U, 2U, 3U, 5U});
      if (choices_.chance(1, 128)) *its.times = boundary::count(choices_, ring_records);
    }
    if (its.event != nullptr) *its.event = choices_.one_of(events_);
    if (its.actor != nullptr) *its.actor = target;
    if (is<Capture>(step)) choose(WAITLAB_TRACE - choices_.below(3));
    if (is<Mark>(step)) choose(choices_.below(6));
    if (is<Hook>(step)) choose(choices_.below(7));
    if (is<Restart, Reset>(step)) choose(choices_.below(2));
    if (is<FlushIo>(step)) choose(choices_.chance(1, 4) ? 1 : 0);
    if (is<ReadTrace, Poll>(step) && choices_.chance(1, 4))
      *its.count = boundary::count(choices_, ring_records);
    if (is<Errno>(step)) *its.count = boundary::error_number(choices_);
    if (is<QueryId>(step)) *its.id = boundary::query_id(choices_);
    if (is<Sleep>(step)) {
      const auto lengths_ms = focus_ == Focus::kServer ? std::array{1, 3, 10, 30}
                                                       : std::array{600, 1001, 30'000, 61'000};
      *its.duration = Duration::of(int64_t{1'000'000} * choices_.one_of(lengths_ms));
    }
    if (is<Io>(step)) step = draw_io();
    if (is<Wait, Io>(step) && leaps_left_ != 0 && choices_.chance(1, 2)) make_leap(fields_of(step));
    return step;
  }

  void make_leap(const StepFields& its) {
    --leaps_left_;
    *its.duration = {};
    *its.leap_ns = boundary::leap_ns(choices_);
    if (its.times != nullptr) *its.times = 1;
  }

  Io draw_io() {
    waitlab_io_kind kind = {0, 3, static_cast<uint8_t>(6 + choices_.below(2))};
    if (choices_.chance(1, 2)) {
      kind.object = static_cast<uint8_t>(choices_.below(kIoObjectNames.size()));
      kind.context = static_cast<uint8_t>(choices_.below(kIoContextNames.size()));
      kind.operation = static_cast<uint8_t>(choices_.below(kIoOperationNames.size()));
    }
    return {io_code(kind), any_duration(), boundary::operation_count(choices_)};
  }

  Choices& choices_;
  const Focus focus_;
  Scenario& scenario_;
  std::vector<uint32_t> events_;
  uint32_t leaps_left_ = 0;
  bool is_narrow_ = false;
  uint32_t writer_count_ = 0;
  Weights writer_weights_{};
  Weights reader_weights_{};
};

}  // namespace

Scenario generate_scenario(Choices& choices, Focus focus) {
  if (focus == Focus::kEverything) {
    constexpr std::array<uint32_t, 6> kShares = {5, 3, 3, 3, 1, 4};
    focus = static_cast<Focus>(1 + choices.weighted(kShares));
  }
  Scenario scenario = focus == Focus::kServer ? generate_server_side(choices) : Scenario();
  ProcessGenerator(choices, focus, scenario).generate();
  return scenario;
}

}  // namespace waitlab::sim
