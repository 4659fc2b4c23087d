// The engine's threads, time and scheduling.
#include <bit>
#include <stdexcept>

#include "sim/engine/engine.h"

namespace waitlab::sim {
namespace {

constexpr int kStopCode = -1;

}  // namespace

void Engine::reset(Options options) {
  options_ = options;
  is_too_long_ = false;
  stopping_ = false;
  now_ns_ = 0;
  thread_count_ = 0;
  main_.observer = nullptr;
  memory_.reset();
  arena_.reset();
  block_count_ = 0;
  for (; used_locks_ != 0; used_locks_ &= used_locks_ - 1) {
    locks_[std::countr_zero(used_locks_)] = Lock{};
  }
  schedule_.clear();
  hazard_.reset();
  account_.clear();
}

void Engine::spawn(ThreadId id, int64_t start_ns, std::function<void()> body) {
  if (id >= (options_.strategy != nullptr ? kSearchThreadsMax : kThreadsMax) || is_running(id)) {
    throw std::logic_error("thread " + std::to_string(id) + " cannot be started");
  }
  while (threads_.size() <= id) {
    threads_.push_back(std::make_unique<Thread>(static_cast<ThreadId>(threads_.size())));
  }
  for (; thread_count_ <= id; ++thread_count_) {
    wakes_ns_[thread_count_] = kEnded;
    threads_[thread_count_]->step = 0;
    threads_[thread_count_]->step_at_call = 0;
    threads_[thread_count_]->stale_load_count = 0;
  }
  Thread& thread = *threads_[id];

  thread.lock_count = 0;
  thread.awaited_lock = kLockCount;
  thread.observer = nullptr;
  thread.body = std::move(body);
  set_wake(id, start_ns);
  if (options_.strategy != nullptr) memory_.start_thread(id, searching_ ? current_->id : id);
}

bool Engine::is_running(ThreadId id) const { return id < thread_count_ && wakes_ns_[id] != kEnded; }

void Engine::run() {
  memory_.begin_run(block_count_);
  set_searching(options_.strategy != nullptr);
  give_way();
  set_searching(false);
  stopping_ = false;
}

void Engine::thread_main(void* thread) {
  Engine& engine = instance();
  Thread& self = *static_cast<Thread*>(thread);
  // A fiber is never torn down: it waits here for its body in the next run.
  for (;;) {
    try {
      errno = 0;
      if (!engine.stopping_) self.body();
    } catch (const RunStopped&) {
      // Whoever stopped the run has recorded why.
    }
    engine.set_wake(self.id, kEnded);
    ++self.step;
    engine.give_way();
  }
}

void Engine::set_wake(ThreadId id, uint64_t wake_ns) {
  wakes_ns_[id] = wake_ns;
  const ThreadSet bit = id < 32 ? 1U << id : 0;
  able_ = wake_ns >= kForever ? able_ & ~bit : able_ | bit;
}

void Engine::wake(ThreadId id, int64_t at_ns) {
  if (is_running(id) && static_cast<uint64_t>(at_ns) < wakes_ns_[id]) set_wake(id, at_ns);
}

void Engine::block_until(int64_t deadline_ns) {
  set_wake(current_->id, deadline_ns);
  ++current_->step;
  give_way();
  if (stopping_) stop();
}

// Runs whoever is next in line, which may be the caller, or the main thread once all have ended.
void Engine::give_way() {
  ThreadId earliest = 0;
  uint64_t earliest_ns = kEnded;
  for (ThreadId id = 0; id < thread_count_; ++id) {
    earliest = wakes_ns_[id] < earliest_ns ? id : earliest;
    earliest_ns = std::min(earliest_ns, wakes_ns_[id]);
  }
  if (earliest_ns == kEnded) return switch_to(main_);
  Thread* next = threads_[earliest].get();
  if (earliest_ns == kForever && !stopping_) {
    hazard_ = hazard_.value_or(
        Hazard{Hazard::Kind::kStuck, next->id, "is blocked, and nobody is left to wake it"});
    stopping_ = true;
  }
  if (searching_ && !stopping_ && current_ != &main_ && several_are_able()) {
    const ThreadId chosen = options_.strategy->resume(point(true), able_, next->id);
    if (chosen != next->id) {
      schedule_.push_back({Decision::kResume, current_->id, current_->step, chosen});
      next = threads_[chosen].get();
    }
  }
  switch_to(*next);
}

void Engine::switch_to(Thread& next) {
  // Choosing a sleeper means that everyone else was kept off the CPU until it woke.
  if (&next != &main_ && wakes_ns_[next.id] < kForever) {
    now_ns_ = std::max(now_ns_, static_cast<int64_t>(wakes_ns_[next.id]));
  }
  Thread& previous = *current_;
  current_ = &next;
  if (&next != &previous) previous.fiber.switch_to(next.fiber);
}

int Engine::call_protected(void (*call)(void*), void* argument) {
  Thread& self = *current_;
  if (self.jump != nullptr) {
    call(argument);
    return 0;
  }
  sigjmp_buf jump;
  self.jump = &jump;
  self.step_at_call = self.step;
  const int code = sigsetjmp(jump, /*savemask=*/0);
  if (code == 0) call(argument);
  self.jump = nullptr;
  if (code == kStopCode) throw RunStopped{};
  return code;
}

void Engine::jump_out(int code) { siglongjmp(*current_->jump, code); }

void Engine::stop() {
  stopping_ = true;
  if (current_->jump != nullptr) jump_out(kStopCode);
  throw RunStopped{};
}

bool Engine::fault(Decision fault) {
  if (!searching_ || !options_.strategy->fault(point(true), fault)) return false;
  schedule_.push_back({fault, current_->id, current_->step, 0});
  return true;
}

void Engine::report(Hazard::Kind kind, std::string detail) {
  if (!hazard_) hazard_ = {kind, current_->id, std::move(detail)};
}

void Engine::remark(std::string what) {
  if (options_.keep_account && searching_)
    account_.push_back({current_->id, 0, std::move(what), {}});
}

}  // namespace waitlab::sim
