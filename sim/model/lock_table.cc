#include "sim/model/lock_table.h"

#include <algorithm>
#include <utility>

#include "sim/support/check.h"

namespace waitlab::sim {
namespace {

bool conflict(LockTable::Claim a, LockTable::Claim b) {
  return a.thread != b.thread && (a.exclusive || b.exclusive);
}

bool conflicts_with_any(LockTable::Claim claim, const std::vector<LockTable::Claim>& others) {
  return std::any_of(others.begin(), others.end(),
                     [&](LockTable::Claim other) { return conflict(claim, other); });
}

}  // namespace

LockTable::Lock& LockTable::find(const std::string& table, uint32_t row) {
  Lock& lock = locks_[{table, row}];
  lock.is_row = row != kWholeTable;
  return lock;
}

bool LockTable::holds(const Lock& lock, Claim claim) const {
  return std::any_of(lock.holders.begin(), lock.holders.end(), [&](Claim held) {
    return held.thread == claim.thread && (held.exclusive || !claim.exclusive);
  });
}

bool LockTable::request(Lock& lock, Claim claim) {
  WAITLAB_CHECK(!awaited_.contains(claim.thread));
  // A holder goes to the front, since those in the queue may be waiting for it.
  const bool is_upgrade = holds(lock, {claim.thread, false});
  if (!conflicts_with_any(claim, lock.holders) &&
      (is_upgrade || lock.is_row || !conflicts_with_any(claim, lock.queue))) {
    lock.holders.push_back(claim);
    return true;
  }
  lock.queue.insert(is_upgrade ? lock.queue.begin() : lock.queue.end(), claim);
  awaited_[claim.thread] = &lock;
  return false;
}

LockTable::Woken LockTable::try_row(Lock& lock) {
  WAITLAB_CHECK(lock.is_row && lock.first_awaits == kNoThread);
  if (lock.holders.empty()) return grant_first(lock), move_line(lock);
  lock.first_awaits = lock.holders[0].thread;
  return {};
}

LockTable::Woken LockTable::withdraw(Lock& lock, ThreadId thread) {
  if (lock.queue.front().thread == thread) lock.first_awaits = kNoThread;
  std::erase_if(lock.queue, [&](Claim claim) { return claim.thread == thread; });
  awaited_.erase(thread);
  endless_.erase(thread);
  return move_line(lock);
}

LockTable::Woken LockTable::release(Held held) {
  Lock& lock = *held.lock;
  WAITLAB_CHECK(lock.is_row || holds(lock, held.claim));
  give_up(held);
  if (lock.first_awaits == held.claim.thread) lock.first_awaits = kNoThread;
  return move_line(lock);
}

void LockTable::give_up(Held held) {
  std::erase_if(held.lock->holders, [&](Claim it) {
    return it.thread == held.claim.thread && it.exclusive == held.claim.exclusive;
  });
}

void LockTable::hand_over(std::span<Held> all) {
  const ThreadId prepared = --last_prepared_;
  for (Held& held : all) {
    const ThreadId thread = std::exchange(held.claim.thread, prepared);
    for (Claim& holder : held.lock->holders) {
      if (holder.thread == thread) holder.thread = prepared;
    }
    if (held.lock->first_awaits == thread) held.lock->first_awaits = prepared;
  }
}

void LockTable::grant_first(Lock& lock) {
  lock.holders.push_back(lock.queue.front());
  awaited_.erase(lock.queue.front().thread);
  lock.queue.erase(lock.queue.begin());
}

LockTable::Woken LockTable::move_line(Lock& lock) {
  Woken woken;
  if (lock.is_row && !lock.queue.empty() && lock.first_awaits == kNoThread) {
    woken.push_back(lock.queue.front().thread);
  }
  while (!lock.is_row && !lock.queue.empty() &&
         !conflicts_with_any(lock.queue.front(), lock.holders)) {
    woken.push_back(lock.queue.front().thread);
    grant_first(lock);
  }
  for (const ThreadId thread : woken) endless_.erase(thread);
  return woken;
}

bool LockTable::meets_rival_upgrade(const Lock& lock, Claim claim) const {
  return !lock.is_row && claim.exclusive && holds(lock, {claim.thread, false}) &&
         std::ranges::any_of(lock.queue, [&](Claim it) {
           return holds(lock, {it.thread, false});
         });
}

bool LockTable::is_deadlocked(ThreadId thread) const {
  std::vector<ThreadId> reached = {thread};
  for (size_t next = 0; next < reached.size(); ++next) {
    const ThreadId waiter = reached[next];
    const auto awaited = awaited_.find(waiter);
    if (awaited == awaited_.end()) continue;
    std::vector<Claim> ahead = awaited->second->holders;
    for (const Claim claim : awaited->second->queue) {
      if (claim.thread == waiter) break;
      ahead.push_back(claim);
    }
    for (const Claim blocker : ahead) {
      if (blocker.thread == waiter) continue;
      if (blocker.thread == thread) return true;
      if (std::find(reached.begin(), reached.end(), blocker.thread) == reached.end()) {
        reached.push_back(blocker.thread);
      }
    }
  }
  return false;
}

}  // namespace waitlab::sim
