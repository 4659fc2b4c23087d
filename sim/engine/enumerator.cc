#include "sim/engine/enumerator.h"

#include <bit>

namespace waitlab::sim {
namespace {

using Kind = Operation::Kind;

constexpr uint32_t kNoFork = UINT32_MAX;

bool uses_place(const Operation& it) {
  return it.is_on_word() || it.takes_lock() || it.kind == Kind::kUnlock ||
         it.kind == Kind::kReadState || it.kind == Kind::kWriteState;
}

// An unlock's order says in which mode the lock was held.
bool only_shares(const Operation& it) {
  return it.kind == Kind::kLoad || it.kind == Kind::kReadState || it.kind == Kind::kLockShared ||
         (it.kind == Kind::kUnlock && it.order == Order::kRelaxed);
}

// For two steps on one place, where each sees all that ran before it.
bool commute(const Operation& one, const Operation& other) {
  return only_shares(one) && only_shares(other);
}

}  // namespace

bool next_path(Path& path, size_t fixed_count) {
  while (path.size() > fixed_count && path.back().taken + 1 >= path.back().branch_count()) {
    path.pop_back();
  }
  if (path.size() == fixed_count) return false;
  ++path.back().taken;
  return true;
}

Enumerator::Enumerator(uint32_t thread_count, uint32_t faults_max)
    : faults_max_(faults_max), threads_(thread_count) {
  is_always_asked = true;
  execution_.thread_count = thread_count;
}

void Enumerator::begin(Path& path) {
  path_ = &path;
  depth_ = started_ = 0;
  ending_ = Ending::kComplete;
  for (size_t place = 0; place < place_ids_.size(); ++place) {
    places_[place].users = 0;
    places_[place].uses.clear();
    execution_.stores[place].clear();
  }
  place_ids_.clear();
  execution_.steps.clear();
  execution_.causes.clear();
  execution_.pasts.clear();
  execution_.faults.clear();
  for (Thread& thread : threads_) thread = {.past = std::vector<uint32_t>(threads_.size())};
}

ThreadId Enumerator::preempt(const Point& point, ThreadSet able) {
  if (ending_ != Ending::kComplete) return point.thread;
  Thread& thread = threads_[point.thread];
  thread.next = point.operation;
  thread.spins = !engine_.spin_watch(point.thread).round().empty();
  if (point.operation.kind == Kind::kUnlock) {
    const bool is_shared = (thread.shared_locks >> point.operation.address % 32 & 1) != 0;
    thread.next->order = is_shared ? Order::kRelaxed : Order::kRelease;
  }
  return resume(point, able, point.thread);
}

ThreadId Enumerator::resume(const Point& point, ThreadSet able, ThreadId usual) {
  // A new thread comes after all that its parent has done.
  for (ThreadSet born = able & ~started_; born != 0; born &= born - 1) {
    threads_[std::countr_zero(born)].past = threads_[point.thread].past;
  }
  started_ |= able;
  return choose(able, usual);
}

uint32_t Enumerator::staleness(const Point& /*point*/, uint32_t /*max*/) {
  return ending_ == Ending::kComplete ? chosen_.age : 0;
}

bool Enumerator::fails_spuriously(const Point& /*point*/) {
  return ending_ == Ending::kComplete && chosen_.is_spurious;
}

bool Enumerator::fault(const Point& point, FaultId /*fault*/) {
  const uint32_t offer = threads_[point.thread].offer_count++;
  if (ending_ != Ending::kComplete || execution_.faults.size() == faults_max_) return false;
  if (fork(2).taken == 0) return false;
  execution_.faults.push_back({point.thread, offer});
  return true;
}

ThreadId Enumerator::choose(ThreadSet able, ThreadId usual) {
  if (ending_ == Ending::kComplete && execution_.steps.size() == kStepsMax)
    ending_ = Ending::kTooLong;
  for (ThreadSet left = able; ending_ == Ending::kComplete && left != 0; left &= left - 1) {
    const auto id = static_cast<ThreadId>(std::countr_zero(left));
    if (!threads_[id].next || try_to_run(id)) return id;
  }
  if (ending_ == Ending::kComplete) give_up(able);
  return usual;
}

void Enumerator::give_up(ThreadSet able) {
  ending_ = Ending::kStuck;
  for (; able != 0; able &= able - 1) {
    const auto id = static_cast<ThreadId>(std::countr_zero(able));
    const Thread& thread = threads_[id];
    if ((thread.waits_since != kNoStep && !thread.is_woken) ||
        (thread.spins && !engine_.would_spin_again(id))) {
      ending_ = Ending::kRedundant;
      return engine_.abandon();
    }
  }
}

Fork& Enumerator::fork(uint32_t count) {
  if (depth_ == path_->size()) path_->push_back({.count = count});
  Fork& fork = (*path_)[depth_++];
  if (fork.count != count) ending_ = Ending::kUnrepeatable;
  return fork;
}

uint32_t Enumerator::place_of(const Operation& operation) {
  const uint32_t place = place_ids_.number_of(operation.address);
  if (place == places_.size()) {
    places_.emplace_back();
    execution_.stores.emplace_back();
  }
  return place;
}

StepIndex Enumerator::store_at(uint32_t place, uint32_t age) const {
  const std::vector<StepIndex>& stores = execution_.stores[place];
  return age < stores.size() ? stores[stores.size() - 1 - age] : kNoStep;
}

void Enumerator::list_fresh_outcomes(ThreadId id, uint32_t place) {
  const Thread& thread = threads_[id];
  if (!thread.next->is_on_word()) return outcomes_.assign(1, {});
  engine_.list_outcomes(id, *thread.next, outcomes_);
  if (thread.waits_since == kNoStep || !engine_.has_weak_memory()) return;
  std::erase_if(outcomes_, [&](const Engine::Outcome& it) {
    return store_at(place, it.age) == kNoStep || store_at(place, it.age) < thread.waits_since;
  });
}

bool Enumerator::try_to_run(ThreadId id) {
  Thread& thread = threads_[id];
  const Operation& next = *thread.next;
  if (thread.spins || (thread.waits_since != kNoStep && !thread.is_woken)) return false;
  chosen_ = {};
  if (!uses_place(next)) return run(id, Execution::kNowhere, kNoFork), true;

  const uint32_t place = place_of(next);
  if (next.takes_lock() && !next.may_fail && !engine_.memory().is_free_for(next)) {
    return open_waits(id, place, /*writes=*/true), false;
  }
  list_fresh_outcomes(id, place);
  // A store need never wait, since a later one can be put before it.
  const bool never_waits = next.kind == Kind::kStore && engine_.has_weak_memory();
  if (never_waits && outcomes_.size() == 1) {
    chosen_ = outcomes_[0];
    return run(id, place, kNoFork), true;
  }
  if (!outcomes_.empty()) {
    Fork& branch = fork(static_cast<uint32_t>(outcomes_.size()));
    if (ending_ != Ending::kComplete) return false;
    // To read anything but the newest store can rule out, by seq_cst, the very step that would show
    // that waiting is worth it.
    branch.may_wait |= outcomes_[0].age != 0 && engine_.memory().seq_cst.is_active();
    if (!branch.is_waiting()) {
      chosen_ = outcomes_[branch.taken];
      return run(id, place, never_waits ? kNoFork : static_cast<uint32_t>(depth_ - 1)), true;
    }
  }
  thread.waits_since = static_cast<StepIndex>(execution_.steps.size());
  thread.is_woken = false;
  return false;
}

// Each earlier step that might have waited for this thread's next one, may.
void Enumerator::open_waits(ThreadId id, uint32_t place, bool writes) {
  if ((places_[place].users & ~thread_bit(id)) == 0) return;
  const Thread& thread = threads_[id];
  const Operation& next = *thread.next;
  for (const Use& use : places_[place].uses) {
    const Execution::Step& earlier = execution_.steps[use.step];
    if (use.fork == kNoFork || earlier.number <= thread.past[earlier.thread]) continue;
    // A compare-exchange that fails may have failed only because of the earlier step.
    const bool matters = next.is_on_word() && engine_.has_weak_memory()
                             ? writes || (next.kind != Kind::kLoad && earlier.writes)
                             : !commute(earlier.operation, next);
    const bool needs_it = earlier.operation.kind == Kind::kUnlock && !next.may_fail;
    (*path_)[use.fork].may_wait |= matters && !needs_it;
  }
}

void Enumerator::add_cause(StepIndex from) {
  const Execution::Step& earlier = execution_.steps[from];
  std::vector<uint32_t>& past = threads_[execution_.steps.back().thread].past;
  if (earlier.number <= past[earlier.thread]) return;
  execution_.causes.push_back({from, static_cast<StepIndex>(execution_.steps.size() - 1)});
  std::ranges::transform(past, execution_.past_of(from), past.begin(),
                         [](uint32_t one, uint32_t other) { return std::max(one, other); });
}

void Enumerator::run(ThreadId id, uint32_t place, uint32_t fork_index) {
  Thread& thread = threads_[id];
  const Operation& next = *thread.next;
  const auto index = static_cast<StepIndex>(execution_.steps.size());
  if (place != Execution::kNowhere) open_waits(id, place, chosen_.writes);
  execution_.steps.push_back(
      {id, ++thread.past[id], next, place, kNoStep, chosen_.writes, chosen_.is_spurious});
  const bool is_weak = next.is_on_word() && engine_.has_weak_memory();

  if (next.is_on_word() && next.kind != Kind::kStore) {
    const StepIndex source = execution_.steps.back().source = store_at(place, chosen_.age);
    if (source != kNoStep) add_cause(source);
  }
  if (chosen_.writes) {
    std::vector<StepIndex>& stores = execution_.stores[place];
    stores.insert(stores.end() - std::min<ptrdiff_t>(chosen_.age, std::ssize(stores)), index);
  }
  if (next.takes_lock()) {
    const uint32_t bit = 1U << next.address % 32;
    thread.shared_locks = (thread.shared_locks & ~bit) | (only_shares(next) ? bit : 0);
  }
  if (place != Execution::kNowhere) {
    Place& used = places_[place];
    for (size_t i = used.uses.size(); !is_weak && used.users != thread_bit(id) && i-- > 0;) {
      if (!commute(execution_.steps[used.uses[i].step].operation, next))
        add_cause(used.uses[i].step);
    }
    used.users |= thread_bit(id);
    used.uses.push_back({index, fork_index});
    for (Thread& other : threads_) {
      if (other.waits_since == kNoStep || other.next->address != next.address) continue;
      other.is_woken |= is_weak ? chosen_.writes : !commute(*other.next, next);
    }
  }
  execution_.pasts.insert(execution_.pasts.end(), thread.past.begin(), thread.past.end());
  thread.next.reset();
  thread.waits_since = kNoStep;
}

}  // namespace waitlab::sim
