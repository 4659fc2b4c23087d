#include "sim/engine/engine.h"

#include <bit>
#include <utility>

namespace waitlab::sim {
namespace {

constexpr int kStopCode = -1;

}  // namespace

void Engine::reset(Options options) {
  WAITLAB_CHECK(current_ == &main_);
  scheduler_.reset(options.strategy, std::move(options.on_deviation));
  memory_.reset(options.strategy != nullptr ? options.thread_count : 0);
  options_ = std::move(options);
  stopping_ = false;
  exceeded_limit_ = nullptr;
  main_.observer = nullptr;
  lock_waiters_ = {};
  account_.clear();
}

void Engine::spawn(ThreadId id, int64_t start_ns, std::function<void()> body) {
  scheduler_.start(id, start_ns);
  while (threads_.size() <= id) {
    threads_.push_back(std::make_unique<Thread>(static_cast<ThreadId>(threads_.size())));
  }
  Thread& thread = *threads_[id];
  thread.steps_in_call = thread.lock_count = 0;
  thread.observer = nullptr;
  thread.body = std::move(body);
  if (options_.strategy == nullptr) return;
  WAITLAB_CHECK(id < options_.thread_count);
  memory_.order.start_thread(id, searching_ ? current_->id : id);
}

void Engine::run() {
  searching_ = options_.strategy != nullptr;
  accesses_are_plain = !searching_;
  switch_to(scheduler_.begin());
  searching_ = false;
  accesses_are_plain = true;
}

void Engine::thread_main(void* thread) {
  Engine& engine = instance();
  // A fiber is never torn down: it waits here for its body in the next run.
  for (;; engine.switch_to(engine.scheduler_.end())) {
    try {
      errno = 0;
      if (!engine.stopping_) static_cast<Thread*>(thread)->body();
    } catch (const RunStopped&) {
      // Whoever stopped the run has recorded why.
    }
  }
}

void Engine::switch_to(ThreadId next) {
  if (scheduler_.is_stuck() && !std::exchange(stopping_, true)) {
    memory_.report({Hazard::Kind::kStuck, next, "is blocked, and nobody is left to wake it"});
  }
  Thread& previous = *std::exchange(current_, next == kNoThread ? &main_ : threads_[next].get());
  if (current_ != &previous) previous.fiber.switch_to(current_->fiber);
}

void Engine::block_until(int64_t deadline_ns) {
  switch_to(scheduler_.block_until(deadline_ns));
  if (stopping_) stop();
}

int Engine::call_protected(absl::FunctionRef<void()> call) {
  Thread& self = *current_;
  if (self.jump != nullptr) return call(), 0;
  sigjmp_buf jump;
  self.jump = &jump;
  self.steps_in_call = 0;
  const int code = sigsetjmp(jump, /*savemask=*/0);
  if (code == 0) call();
  self.jump = nullptr;
  if (code == kStopCode) throw RunStopped{};
  return code;
}

void Engine::jump_out(int code) {
  WAITLAB_CHECK(is_protected());
  siglongjmp(*current_->jump, code);
}

void Engine::stop() {
  stopping_ = true;
  scheduler_.drop_strategy();
  if (is_protected()) jump_out(kStopCode);
  throw RunStopped{};
}

void Engine::exceed(const char* limit) {
  exceeded_limit_ = limit;
  stop();
}

// ---- Operations ----

[[gnu::always_inline]] inline void Engine::step(const Operation& operation) {
  Thread& self = *current_;
  ++self.steps_in_call;
  if (scheduler_.current_step().step >= kStepsMax) run_out_of_steps();
  if (const ThreadId next = scheduler_.step(operation); next != self.id) {
    switch_to(next);
    if (stopping_) stop();
  }
  if (self.observer != nullptr) self.observer->before_step(operation);
  scheduler_.notice(operation);
}

// Steps that are spread over many protected calls mean a large scenario, and no fault of the
// callee.
void Engine::run_out_of_steps() {
  if (current_->steps_in_call < kStepsMax / 2) exceed("1,000,000 steps in one process");
  memory_.report({Hazard::Kind::kStuck, current_->id,
                  "took over 1,000,000 steps; is it spinning or retrying for ever?"});
  stop();
}

[[gnu::always_inline]] inline WordId Engine::locate(const Operation& access) {
  const std::optional<WordId> word = memory_.locate(current_->id, access);
  if (!word) stop();
  return *word;
}

void Engine::tell(AccountLine line) {
  line.thread = current_->id;
  line.step = scheduler_.current_step().step;
  account_.push_back(std::move(line));
}

void Engine::remark(std::string what) {
  if (options_.keep_account && searching_) account_.push_back({current_->id, 0, std::move(what)});
}

uint64_t Engine::load(const Operation& load) {
  if (!searching_) return read_word(load);
  step(load);
  const ThreadId thread = current_->id;
  const WordId word = locate(load);
  const uint32_t age_max = memory_.model.staleness_max(thread, word, load.order);
  const uint32_t age =
      age_max != 0 && options_.weak_memory ? scheduler_.staleness(load, age_max) : 0;
  current_->stale_load_count += age != 0 ? 1 : 0;
  const MemoryModel::Store read = memory_.model.load(thread, word, load.order, age);
  memory_.look_for_race(thread, word, load, /*writes=*/false);
  if (options_.keep_account) [[unlikely]] {
    tell({.operation = load,
          .value = read.value,
          .read_from = read.by,
          .is_stale = age != 0,
          .newest = read_word(load)});
  }
  return read.value;
}

void Engine::store(const Operation& store, uint64_t value) {
  if (!searching_) return write_word(store, value);
  step(store);
  const WordId word = locate(store);
  memory_.look_for_race(current_->id, word, store, /*writes=*/true);
  memory_.model.store(scheduler_.current_step(), word, store, value);
  if (options_.keep_account) [[unlikely]] {
    tell({.operation = store, .value = read_word(store)});
  }
}

uint64_t Engine::update(const Operation& update, uint64_t operand,
                        std::optional<uint64_t> expected) {
  if (searching_) step(update);
  const WordId word = searching_ ? locate(update) : 0;
  const uint64_t old = read_word(update);
  const bool writes = old == expected.value_or(old);
  const uint64_t value = expected ? operand : old + operand;
  if (!searching_) {
    if (writes) write_word(update, value);
    return old;
  }
  memory_.model.load(current_->id, word, update.order, 0);
  memory_.look_for_race(current_->id, word, update, writes);
  if (writes) memory_.model.store(scheduler_.current_step(), word, update, value);
  if (options_.keep_account)
    tell({.operation = update, .value = read_word(update), .failed = !writes});
  return old;
}

void Engine::perform_in_search(const Operation& operation) {
  using enum Operation::Kind;
  const ThreadId thread = current_->id;
  const Operation::Kind kind = operation.kind;
  if (kind >= kPeek) {
    scheduler_.notice(operation);
    if (kind == kPeek) memory_.look_for_race(thread, locate(operation), operation, false);
    return;
  }
  WAITLAB_CHECK(kind >= kFence && kind != kLock && kind != kLockShared);
  step(operation);
  if (options_.keep_account) tell({.operation = operation});
  if (kind == kFence) memory_.order.fence(thread, operation.order);
  if ((kind == kPlainRead || kind == kPlainWrite) && !memory_.access_plainly(thread, operation))
    stop();
  if (kind == kFree && operation.address != 0 && !memory_.deallocate(thread, operation)) stop();
  if (kind != kUnlock) return;
  if (!memory_.unlock(thread, operation)) stop();
  --current_->lock_count;
  for (ThreadSet& waiters = lock_waiters_[operation.address]; waiters != 0;
       waiters &= waiters - 1) {
    wake(static_cast<ThreadId>(std::countr_zero(waiters)), now_ns());
  }
}

void* Engine::allocate(size_t size, Site site) {
  const char* limit = "4 GiB of simulated shared memory";
  try {
    if (void* memory = memory_.allocate(searching_ ? current_->id : kNoThread, size, site)) {
      return memory;
    }
  } catch (const std::bad_alloc&) {
    limit = "the address space that this process may have (see ulimit -v)";
  }
  exceed(limit);
}

// Without a search nobody is preempted, so a lock is never found held.
bool Engine::try_lock(const Operation& lock) {
  if (!searching_) return true;
  step(lock);
  const std::optional<bool> taken = memory_.try_lock(current_->id, lock);
  if (options_.keep_account) tell({.operation = lock, .failed = taken == false});
  if (!taken) stop();
  current_->lock_count += *taken ? 1 : 0;
  return *taken;
}

void Engine::wait_for_lock(uint32_t id) {
  if (!memory_.is_held(id)) return;
  lock_waiters_[id] |= thread_bit(current_->id);
  block_until(kForever);
}

}  // namespace waitlab::sim
