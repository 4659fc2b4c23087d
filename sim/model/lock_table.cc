#include "sim/model/lock_table.h"

#include <algorithm>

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
      (is_upgrade || !conflicts_with_any(claim, lock.queue))) {
    lock.holders.push_back(claim);
    return true;
  }
  lock.queue.insert(is_upgrade ? lock.queue.begin() : lock.queue.end(), claim);
  awaited_[claim.thread] = &lock;
  return false;
}

std::vector<ThreadId> LockTable::withdraw(Lock& lock, ThreadId thread) {
  std::erase_if(lock.queue, [&](Claim claim) { return claim.thread == thread; });
  awaited_.erase(thread);
  return grant_waiters(lock);
}

std::vector<ThreadId> LockTable::release(Lock& lock, Claim claim) {
  WAITLAB_CHECK(holds(lock, claim));
  std::erase_if(lock.holders, [&](Claim held) {
    return held.thread == claim.thread && held.exclusive == claim.exclusive;
  });
  return grant_waiters(lock);
}

std::vector<ThreadId> LockTable::grant_waiters(Lock& lock) {
  std::vector<ThreadId> moved;
  while (!lock.queue.empty()) {
    const Claim first = lock.queue.front();
    moved.push_back(first.thread);
    if (conflicts_with_any(first, lock.holders)) break;
    lock.holders.push_back(first);
    lock.queue.erase(lock.queue.begin());
    awaited_.erase(first.thread);
  }
  return moved;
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
