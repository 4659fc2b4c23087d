#include "sim/check/truth.h"

#include <utility>

#include "sim/support/match.h"

namespace waitlab::sim {
namespace {

Cause cause_of(const Call& call) {
  return {call.when, call.label, call.nesting, call.in_worker, call.exiting};
}

constexpr size_t kEntriesExpected = 16;

}  // namespace

void SlotTruth::follow(const Call& call) {
  using namespace call;
  saw_stale |= call.saw_stale;
  clock_lied |= call.clock_lied;
  was_disturbed |= call.refused_memory;
  if (call.inside_another) return;
  match(
      call.what, [&](const StartProcess& it) { be_born(it.owner); },
      [&](const Exit&) { end_life(call, /*died=*/false); },
      [&](const Die&) { end_life(call, /*died=*/true); },
      [&](const SetLevel& it) { set_level(call, it.level); },
      [&](const SafePoint&) { attach(call); }, [&](const Flush&) { settle(call); },
      [&](const Recover&) { probes_.reach(Probe::kErrorEndedWait, open_.has_value()); },
      [&](const StartWait& it) { start_wait(call, it.event); },
      [&](const EndWait&) { end_wait(call); }, [&](const Observe& it) { observe(call, it.signal); },
      [&](const WriteMarker&) { ABSL_RAW_LOG(FATAL, "a replayed trace has no truth"); },
      [&](const EndSession&) { allow_exact_marker(call); },
      [&](const ExchangeHooks& it) {
        if (!open_ || it.leaves_hooks_on) return;
        open_->loss = Loss::kHooksBypassed;
        probes_.reach(Probe::kHooksRemovedMidWait);
      },
      [&](const ResetOwn&) {
        settle(call);
        if (tenancy_ != nullptr)
          tenancy_->own_resets.push_back({tenancy_->counted.waits.size(), call.when});
      },
      [](const CountIo&) {}, [](const FlushIo&) {});
}

void SlotTruth::be_born(waitlab_owner owner) {
  WAITLAB_CHECK(level_ == WAITLAB_OFF);
  probes_.reach(Probe::kSlotReused, owner_.pid != 0);
  probes_.reach(Probe::kPidReused, owner_.pid == owner.pid);
  owner_ = owner;
  markers_ = {};
}

void SlotTruth::end_life(const Call& call, bool died) {
  if (died) {
    for (const Unsettled entry : unsettled_) (*entry.list)[entry.index].loss = Loss::kDeath;
    unsettled_.clear();
  }
  settle(call);
  // Nothing tidies up after a process that was killed, so what it held may linger.
  const Interval ends = {call.when.began, died ? kNeverTick : call.when.returned};
  if (tenancy_ != nullptr) tenancy_->ends = ends;
  if (ring_ != nullptr && !died) ring_->orphaned = call.when;
  if (ring_ != nullptr && !has(WAITLAB_HAS_ORPHANS)) ring_->ends = ends;
  tenancy_ = nullptr;
  ring_ = nullptr;
  level_ = WAITLAB_OFF;
  open_.reset();
}

void SlotTruth::set_level(const Call& call, waitlab_level level) {
  settle_full_batches(call);
  probes_.reach(Probe::kLevelChangedMidWait, open_.has_value());
  if (open_) open_->loss = Loss::kLevelChanged;
  was_disturbed |= call.label.owner != kBackground;
  level_ = level;
  if (ring_ != nullptr && level_ != WAITLAB_TRACE) std::exchange(ring_, nullptr)->ends = call.when;
  if (tenancy_ != nullptr && level_ == WAITLAB_OFF)
    std::exchange(tenancy_, nullptr)->ends = call.when;
  if (tenancy_ == nullptr && level_ != WAITLAB_OFF) {
    tenancy_ = &tenancies.emplace_back(
        Tenancy{{{call.when.began}}, owner_, {Tally(settings_.max_tranches)}});
  }
  attach(call);
}

// Until a safe point passes with no refusal, a subject may lack its table as well as its ring.
void SlotTruth::attach(const Call& call) {
  probes_.reach(Probe::kAttachRefused, call.refused_memory);
  if (call.refused_memory || tenancy_ == nullptr) return;
  tenancy_->starts.returned = std::min(tenancy_->starts.returned, call.when.returned);
  if (level_ != WAITLAB_TRACE || ring_ != nullptr) return;

  probes_.reach(Probe::kAttachRetried, !is<call::SetLevel>(call.what));
  for (TrueRing& earlier : rings) {
    probes_.reach(Probe::kOrphanReclaimed, earlier.ends.began == kNeverTick);
    earlier.ends = {std::min(earlier.ends.began, call.when.began),
                    std::min(earlier.ends.returned, call.when.returned)};
  }
  const uint64_t first = settings_.first_position;
  ring_ = &rings.emplace_back(TrueRing{{call.when}, owner_.pid, {}, {first, first}});
  markers_.new_ring();
  if (open_) open_->predates_ring = true;
}

void SlotTruth::follow_sweep(Interval sweep) {
  for (TrueRing& ring : rings) {
    if (ring.orphaned.began >= sweep.returned) continue;
    ring.ends.began = std::min(ring.ends.began, sweep.began);
    if (ring.orphaned.before(sweep))
      ring.ends.returned = std::min(ring.ends.returned, sweep.returned);
  }
}

void SlotTruth::start_wait(const Call& call, uint32_t event) {
  probes_.reach(Probe::kWaitSuperseded, open_.has_value());
  open_.reset();
  if (level_ == WAITLAB_OFF) return;
  if (!call.hooks_bypassed) settle_full_batches(call);
  open_ = {event, call.when.began, call.last_clock_ns,
           call.hooks_bypassed ? Loss::kHooksBypassed : Loss::kNone};
  if (event != WAITLAB_CLIENT_READ || ring_ == nullptr || !has(WAITLAB_HAS_MARKERS)) return;
  if (const std::optional<Loss> loss = markers_.before_client_read(call)) {
    const bool live = call.transaction == WAITLAB_LIVE_TRANSACTION;
    add_marker({live ? RecordKind::kIdleInTransaction : RecordKind::kIdle}, *loss, call);
  }
}

void SlotTruth::end_wait(const Call& call) {
  probes_.reach(Probe::kEndWithoutStart, !open_ && level_ != WAITLAB_OFF);
  const std::optional<OpenWait> open = std::exchange(open_, std::nullopt);
  if (!open || tenancy_ == nullptr) return;
  const int64_t duration_ns = call.first_clock_ns - open->start_ns;
  probes_.reach(Probe::kClockSteppedBack, duration_ns < 0);
  const Entry wait = {.cause = cause_of(call),
                      .loss = call.hooks_bypassed ? Loss::kHooksBypassed : open->loss,
                      .detail = open->event,
                      .slack_ns = slack_ns(),
                      .value = std::max<int64_t>(duration_ns, 0),
                      .timestamp_ns = call.first_clock_ns,
                      .other_timestamp_ns = call.first_clock_ns};
  const auto add_to = [&](std::vector<Entry>& list, bool attaching) {
    if (list.empty()) list.reserve(kEntriesExpected);
    unsettled_.push_back({&list, list.size(), required_count_});
    list.push_back(wait);
    if (attaching) list.back().loss = Loss::kAttaching;
  };
  const bool table_is_late = tenancy_->starts.returned > open->began;
  add_to(lifetime.waits, table_is_late);
  add_to(tenancy_->counted.waits, table_is_late);
  if (ring_ != nullptr) add_to(ring_->entries, open->predates_ring);
  required_count_ += wait.is_required() && !table_is_late && !open->predates_ring ? 1 : 0;
}

void SlotTruth::observe(const Call& call, const waitlab_signal& signal) {
  const bool starts_executor =
      signal.kind == WAITLAB_ENTER && signal.frame == WAITLAB_EXECUTOR_START;
  if (signal.kind == WAITLAB_ANALYZED || starts_executor) attach(call);
  const bool may_start_worker =
      signal.kind == WAITLAB_WORKER_BEGAN || (starts_executor && call.in_worker);
  const bool may_start_cursor =
      signal.kind == WAITLAB_ENTER && signal.frame == WAITLAB_EXECUTOR_RUN;
  if (signal.kind == WAITLAB_REPLY || may_start_worker || may_start_cursor)
    allow_exact_marker(call);
  const std::optional<MarkerTable::Due> due = markers_.after(call, signal, ring_ != nullptr);
  if (due && ring_ != nullptr && has(WAITLAB_HAS_MARKERS)) {
    add_marker(*due, Loss::kNone, call);
    settle_full_batches(call);
  }
  if (signal.kind >= WAITLAB_COMMITTED && signal.kind <= WAITLAB_ABORTED && !call.in_worker &&
      level_ != WAITLAB_OFF) {
    transactions.push_back({.cause = cause_of(call),
                            .settled = call.when.returned,
                            .detail = static_cast<uint32_t>(signal.kind - WAITLAB_COMMITTED)});
  }
}

void SlotTruth::allow_exact_marker(const Call& call) {
  if (ring_ == nullptr || !has(WAITLAB_HAS_SCOPES) || !call.read_clock) return;
  add_marker({RecordKind::kOtherMarker}, Loss::kExactMarker, call);
}

void SlotTruth::add_marker(MarkerTable::Due due, Loss loss, const Call& call) {
  if (ring_->entries.empty()) ring_->entries.reserve(kEntriesExpected);
  const bool is_prompt = traits_.batch_size == 1;
  if (!is_prompt) {
    unsettled_.push_back({&ring_->entries, ring_->entries.size(), required_count_});
    required_count_ += loss == Loss::kNone ? 1 : 0;
  }
  ring_->entries.push_back({.cause = cause_of(call),
                            .settled = is_prompt ? call.when.returned : kNeverTick,
                            .kind = due.kind,
                            .loss = call.when.returned == kNeverTick ? Loss::kDeath : loss,
                            .detail = static_cast<uint32_t>(due.depth),
                            .slack_ns = slack_ns(),
                            .value = due.query_id,
                            .timestamp_ns = call.first_clock_ns,
                            .other_timestamp_ns = call.last_clock_ns});
}

void SlotTruth::settle(const Call& call) {
  if (call.when.returned == kNeverTick) return;
  for (const Unsettled entry : unsettled_) (*entry.list)[entry.index].settled = call.when.returned;
  unsettled_.clear();
}

// Wherever the batches began, only the newest batch_size - 1 can still be gathering.
void SlotTruth::settle_full_batches(const Call& call) {
  if (traits_.batch_size == 0 || call.when.returned == kNeverTick) return;
  std::erase_if(unsettled_, [&](const Unsettled& entry) {
    if (traits_.batch_size > 1 && entry.number + traits_.batch_size > required_count_) return false;
    (*entry.list)[entry.index].settled = call.when.returned;
    return true;
  });
}

// ---- Between chapters ----

void SlotTruth::forget(std::vector<Entry>& list, size_t count) {
  list.erase(list.begin(), list.begin() + static_cast<ptrdiff_t>(count));
  std::erase_if(unsettled_, [&](Unsettled it) { return it.list == &list && it.index < count; });
  for (Unsettled& entry : unsettled_) entry.index -= entry.list == &list ? count : 0;
}

void SlotTruth::forget_through(const TrueRing& ring, size_t index, uint64_t position) {
  TrueRing& own = *std::ranges::find(rings, &ring, [](const TrueRing& it) { return &it; });
  forget(own.entries, index + 1);
  own.position = {position + 1, position + 1};
}

void SlotTruth::sum_up() {
  const auto fold = [&](WaitList& list) {
    const size_t count = list.settled_before(kNeverTick);
    list.earlier.add(std::span(list.waits).first(count), Tally::Share::kCertain);
    forget(list.waits, count);
  };
  // Nothing is due any more of what has ended.
  std::erase_if(unsettled_, [&](const Unsettled& it) {
    return it.list != &lifetime.waits && (ring_ == nullptr || it.list != &ring_->entries) &&
           (tenancy_ == nullptr || it.list != &tenancy_->counted.waits);
  });
  const auto has_ended = [](const Span& it) { return it.ends.returned != kNeverTick; };
  std::erase_if(rings, has_ended);
  std::erase_if(tenancies, has_ended);
  fold(lifetime);
  for (Tenancy& tenancy : tenancies) {
    WAITLAB_CHECK(tenancy.own_resets.empty());
    fold(tenancy.counted);
  }
  for (const Entry& end : transactions) ++earlier_transaction_counts[end.detail];
  transactions.clear();

  // A ring that nobody reads: its oldest entries have long been overwritten.
  const size_t kept_count = 2 * size_t{settings_.ring_records} + 32'768;
  for (TrueRing& ring : rings) {
    if (ring.entries.size() < 2 * kept_count) continue;
    for (const Entry& entry : std::span(ring.entries).first(kept_count)) {
      ring.position.add(1, entry.is_required());
    }
    forget(ring.entries, kept_count);
  }
}

}  // namespace waitlab::sim
