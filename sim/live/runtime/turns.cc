#include "sim/live/runtime/turns.h"

#include <algorithm>
#include <tuple>

#include "sim/live/runtime/accesses.h"
#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/clients.h"
#include "sim/live/runtime/faults.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/hangs.h"
#include "sim/live/runtime/shared_blocks.h"
#include "sim/live/runtime/signals.h"
#include "sim/live/runtime/snapshot.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/wait_hooks.h"
#include "sim/live/runtime/weak_memory.h"

namespace waitlab::sim::live {
namespace {

// The scheduler may run a sleeper early, as if everyone else had been slow. The server always has
// some, and they sleep again at once, so only short sleeps are offered, and only a few times each.
constexpr int64_t kOfferedSleepNsMax = 1'000'000'000;
constexpr uint32_t kOfferedSleepsMax = 12;
// A client's brief sleeps are its work. It may do enough of them to lap a reader that stands still.
constexpr int64_t kBriefSleepNsMax = 5'000'000;
constexpr uint32_t kOfferedBriefSleepsMax = 300;

// A process that retries under a lock is no spin that can be told from work. So whoever takes this
// many steps without blocking makes way, for long enough that a few such cannot starve the rest.
constexpr uint32_t kTimeSliceSteps = 4096;
constexpr uint32_t kSlicesSatOut = 4;
// For how long a process that makes way sleeps at least.
constexpr int64_t kMakingWayNs = 200'000;

// The checkpointer has a timer of a day, and no process is held up for as long as that.
constexpr int64_t kDelayNsMax = 60 * kSecondNs;

struct Run {
  Plan plan;
  std::unique_ptr<Strategy> strategy;
  AmbushStrategy* ambush = nullptr;  // The same, under a random or PCT plan.
  Scheduler scheduler;
  bool is_last_touch_kept = false;
  Digest digest;
  uint64_t step_count = 0;
  uint32_t clock_read_count = 0;  // Since the last step.
  int64_t next_timer_ns = 0;      // No timer is due sooner.
  std::array<uint32_t, kThreadsMax> offered_sleep_counts{};
  std::array<uint32_t, kSessionsMax> offered_brief_sleep_counts{};
  std::array<uint32_t, kThreadsMax> unblocked_step_counts{};
  std::array<Process*, kThreadsMax> processes{};
  HangDetector hangs;
};

WAITLAB_LASTING Run* current_run = nullptr;
WAITLAB_LASTING uint64_t turns_taken = 0;
WAITLAB_SHARED int64_t clock_ns = 1'000'000'000;

const RunOptions& options() { return channel->request.options; }

bool is_blocked(const Process& it) { return it.blockage.kind != Blockage::Kind::kNone; }

bool can_run(const Process& it) { return it.is_live() && !is_blocked(it); }

int64_t timer_of(const Process& it) {
  return it.is_live() && is_blocked(it) ? it.blockage.deadline_ns : kNever;
}

int64_t next_timer_ns() { return timer_of(*std::ranges::min_element(processes(), {}, timer_of)); }

void advance_clock_to(int64_t time_ns) {
  clock_ns = std::max(clock_ns, time_ns);
  if (clock_ns < current_run->next_timer_ns) return;
  for (Process& process : processes()) {
    if (timer_of(process) <= clock_ns) wake(process);
  }
  current_run->next_timer_ns = next_timer_ns();
}

// When the scheduler is to think that a process can next run.
int64_t offered_wake_ns(const Process& process) {
  if (!is_blocked(process)) return clock_ns;
  const int64_t sleep_ns = timer_of(process) - clock_ns;
  if (process.blockage.kind == Blockage::Kind::kSpin || sleep_ns > kOfferedSleepNsMax) {
    return kForever;
  }
  const bool is_offered =
      process.thread < kSessionsMax && sleep_ns <= kBriefSleepNsMax
          ? current_run->offered_brief_sleep_counts[process.thread]++ < kOfferedBriefSleepsMax
          : current_run->offered_sleep_counts[process.thread]++ < kOfferedSleepsMax;
  return is_offered ? timer_of(process) : kForever;
}

// Lets time pass until some process can run. Returns false if the run is over instead.
bool find_runnable() {
  while (std::ranges::none_of(processes(), can_run)) {
    if (are_clients_done()) return false;
    const int64_t timer_ns = next_timer_ns();
    if (current_run->hangs.is_worth_waiting_until(timer_ns)) advance_clock_to(timer_ns);
  }
  return true;
}

void write_outcome(Ending ending) {
  Outcome& outcome = channel->outcome;
  current_run->plan.schedule.clear();
  outcome.ending = outcome.plan.assign(current_run->plan) ? ending : Ending::kCutOff;
  outcome.step_count = current_run->step_count;
  outcome.digest = current_run->digest.value();
  outcome.ended_ns = clock_ns;
}

const Process* finish_run() {
  check_shared_leaks();
  write_outcome(Ending::kFinished);
  return nullptr;
}

const Process* chosen(ThreadId thread) {
  Process* process = current_run->processes[thread];
  advance_clock_to(current_run->scheduler.now_ns());
  process->blockage = {};
  return process;
}

void switch_to(const Process* next) {
  if (next == self) return;
  pass_baton(next);
  await_turn();
}

void give_way(const Blockage& blockage) {
  self->blockage = blockage;
  current_run->unblocked_step_counts[self->thread] = 0;
  current_run->next_timer_ns = std::min(current_run->next_timer_ns, blockage.deadline_ns);
  advance_clock_to(clock_ns);
  switch_to(find_runnable() ? chosen(scheduler().block_until(offered_wake_ns(*self)))
                            : finish_run());
}

void count_step() {
  ++turns_taken;
  current_run->clock_read_count = 0;
  if (++current_run->step_count > options().step_count_max) end_run(Ending::kCutOff);
  current_run->hangs.notice_step();
  advance_clock_to(clock_ns + options().tick_ns);
}

bool is_alone() { return std::ranges::count_if(processes(), can_run) == 1; }

void end_any_time_slice() {
  if (++current_run->unblocked_step_counts[self->thread] % kTimeSliceSteps != 0 || is_alone())
    return;
  const int64_t sleep_ns =
      std::max(kMakingWayNs, options().tick_ns * kSlicesSatOut * kTimeSliceSteps);
  give_way({.kind = Blockage::Kind::kSpin, .deadline_ns = clock_ns + sleep_ns});
}

void choose_strategy(Run& run) {
  run.strategy = make_strategy(run.plan);
  if (run.plan.strategy != Plan::Strategy::kRandom && run.plan.strategy != Plan::Strategy::kPct) {
    return;
  }
  auto ambush = std::make_unique<AmbushStrategy>(std::move(run.strategy), options().ambush, [] {
    if (current_run->is_last_touch_kept) channel->outcome.touches.back().could_be_stale = true;
  });
  run.ambush = ambush.get();
  run.strategy = std::move(ambush);
}

Touch touch_of(const Operation& operation, CodeOffset code) {
  if (!is_in_arena(operation.address)) return {.thread = self->thread};
  return {static_cast<uint32_t>(operation.address - kArenaBegin), operation.size, code,
          self->thread, operation.kind != Operation::Kind::kLoad};
}

}  // namespace

int64_t now_ns() { return clock_ns; }
Scheduler& scheduler() { return current_run->scheduler; }
uint64_t turn_count() { return turns_taken; }

const Process* begin_run() {
  channel->is_run_begun = true;
  channel->outcome.began_ns = clock_ns;
  channel->outcome.hook_call_count = 0;
  empty_run_heap();
  forget_findings();
  current_run = new Run{.plan = channel->request.plan.plan()};
  choose_strategy(*current_run);
  // The driver must have the schedule even if a process dies in earnest.
  scheduler().reset(current_run->strategy.get(), [](const Deviation& deviation) {
    if (!channel->outcome.schedule.append({&deviation, 1})) end_run(Ending::kCutOff);
  });
  start_weak_memory();
  for (const Process& process : processes()) {
    if (process.is_live()) start_thread(process);
  }
  start_clients();
  return find_runnable() ? chosen(scheduler().begin()) : finish_run();
}

void end_run(Ending ending) {
  write_outcome(ending);
  // Only a reset brings this process back.
  for (;;) switch_to(nullptr);
}

void start_thread(const Process& process) {
  current_run->processes[process.thread] = &processes()[process.slot()];
  scheduler().start(process.thread, offered_wake_ns(process));
}

void end_thread() {
  leave_extension();
  publish_own_stores();
  pass_baton(find_runnable() ? chosen(scheduler().end()) : finish_run());
  if (!has_snapshot()) system_call(SYS_exit_group, 0);
  for (;;) await_turn();
}

void step(const Operation& operation, CodeOffset code) {
  end_any_time_slice();
  count_step();
  current_run->digest.add(self->thread, operation.kind, operation.address, code);
  const MadeTouch made = {touch_of(operation, code)};
  if (current_run->ambush != nullptr) current_run->ambush->approach(made.touch);
  const ThreadId next = scheduler().step(operation);
  if (next != self->thread) switch_to(chosen(next));
  current_run->is_last_touch_kept = current_run->ambush != nullptr && made.touch.size != 0 &&
                                    channel->outcome.touches.append({&made, 1});
}

void note_servers_store(const uint32_t* word) {
  const MadeTouch made = {touch_of(
      {.kind = Operation::Kind::kStore, .size = sizeof *word, .address = address_of(word)}, 0)};
  if (current_run->ambush == nullptr || made.touch.size == 0) return;
  if (current_run->ambush->is_awaiting(made.touch)) current_run->ambush->approach(made.touch);
  std::ignore = channel->outcome.touches.append({&made, 1});
}

void step_in_server(const char* function, CodeOffset code) {
  leave_extension();
  publish_own_stores();
  const Operation call = {.kind = Operation::Kind::kCall};
  step(call, code);
  account_for(StepKind::kCall, {.code = code}, function);
  offer_interruptions(call);
  if (!is_in_wait_hook()) deliver_signals();
  leave_extension();
}

void account_for(StepKind kind, Entry entry, std::string_view text) {
  if (!options().keeps_steps) return;
  entry.kind = EntryKind::kStep;
  entry.detail = static_cast<uint8_t>(kind);
  entry.step = scheduler().current_step().step;
  record(entry, text);
}

void block(Blockage blockage) {
  forbid_in_wait_hook("waits", 0);
  announce_kind();
  leave_extension();
  publish_own_stores();
  count_step();
  blockage.deadline_ns = std::min(blockage.deadline_ns, self->alarm_ns);
  give_way(blockage);
  current_run->hangs.notice_waking(blockage);
  offer_interruptions({.kind = Operation::Kind::kBlock});
  leave_extension();
}

void wake(Process& process) {
  if (!is_blocked(process)) return;
  process.blockage = {};
  scheduler().wake(process.thread, clock_ns);
}

void yield() {
  // A strategy with priorities would choose it again at once, so it has to sleep: for many steps if
  // another can run, and otherwise for a little longer each time, in case that is what it awaits.
  const uint32_t spin_count = current_run->hangs.notice_spin();
  give_way({.kind = Blockage::Kind::kSpin,
            .deadline_ns = clock_ns + (is_alone() ? int64_t{64} * spin_count : kMakingWayNs)});
}

void skip_to_next_timer() {
  const int64_t timer_ns = std::min(next_timer_ns(), self->alarm_ns);
  advance_clock_to(std::min(timer_ns, clock_ns + kDelayNsMax));
  current_run->hangs.notice_delay();
}

void notice_clock_read() {
  // A loop that only watches the clock must see it move.
  const bool is_watching = ++current_run->clock_read_count > 1000;
  advance_clock_to(clock_ns + (is_watching ? 10'000 : options().tick_ns));
}

void notice_progress() { current_run->hangs = {}; }

}  // namespace waitlab::sim::live
