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
  features_.clear();
  last_place_ = last_thread_ = 0;
}

void Engine::spawn(ThreadId id, int64_t start_ns, std::function<void()> body) {
  scheduler_.start(id, start_ns);
  while (threads_.size() <= id) {
    threads_.push_back(std::make_unique<Thread>(static_cast<ThreadId>(threads_.size())));
  }
  Thread& thread = *threads_[id];
  thread.steps_in_call = thread.lock_count = 0;
  thread.observer = nullptr;
  thread.spin_watch.clear();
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

[[gnu::noinline]] void Engine::switch_to(ThreadId next) {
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

[[gnu::noinline]] void Engine::stop() {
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
  const bool is_observed = self.observer != nullptr && operation.kind <= Operation::Kind::kCall;
  // In causal order a fault comes first, so that a thread which is chosen does what it announced.
  if (is_observed && options_.is_causal) self.observer->before_step(operation);
  if (const ThreadId next = scheduler_.step(operation); next != self.id) switch_to(next);
  if (stopping_) stop();
  if (options_.keep_features) add_feature(operation, /*is_stale=*/false);
  if (is_observed && !options_.is_causal) self.observer->before_step(operation);
}

// Steps that are spread over many protected calls mean a large scenario, and no fault of the
// callee.
[[gnu::noinline]] void Engine::run_out_of_steps() {
  if (current_->steps_in_call < kStepsMax / 2) exceed("1,000,000 steps in one process");
  memory_.report({Hazard::Kind::kStuck, current_->id,
                  "took over 1,000,000 steps; is it spinning or retrying for ever?"});
  stop();
}

[[gnu::always_inline]] inline WordId Engine::locate(const Operation& access) {
  const WordId word = memory_.locate(current_->id, access);
  if (word == kNoWord) stop();
  return word;
}

[[gnu::noinline]] void Engine::tell(AccountLine line) {
  line.thread = current_->id;
  line.step = scheduler_.current_step().step;
  account_.push_back(std::move(line));
}

[[gnu::noinline]] void Engine::add_feature(const Operation& operation, bool is_stale) {
  const uint32_t place = uint32_t(operation.site.line) << 5 | uint32_t(operation.kind);
  Digest feature;
  feature.add(uint64_t{std::exchange(last_place_, place)} << 32 | place,
              2 * (std::exchange(last_thread_, current_->id) != current_->id) + is_stale);
  features_.push_back(static_cast<uint32_t>(feature.value()));
}

void Engine::remark(std::string what) {
  if (options_.keep_account && searching_) account_.push_back({current_->id, 0, std::move(what)});
}

bool Engine::would_write(WordId word, const Operation& access, uint32_t age) const {
  if (access.kind != Operation::Kind::kCompareExchange)
    return access.kind != Operation::Kind::kLoad;
  const StoreHistory& stores = memory_.model.stores;
  return stores[stores.at_age(word, age)].value == access.expected;
}

void Engine::list_outcomes(ThreadId thread, const Operation& access,
                           std::vector<Outcome>& outcomes) {
  outcomes.clear();
  const WordId word = memory_.locate(thread, access);
  if (word == kNoWord) return outcomes.push_back({});  // The access will end the run.
  for (uint32_t age = 0, max = staleness_max(thread, word); age <= max; ++age) {
    const bool writes = would_write(word, access, age);
    if (memory_.allows(thread, word, access, age, writes)) {
      outcomes.push_back({age, writes, false});
    }
    if (writes && access.may_fail && memory_.allows(thread, word, access, age, false)) {
      outcomes.push_back({age, false, true});
    }
  }
}

[[gnu::always_inline]] inline uint32_t Engine::choose_age(WordId word, const Operation& access) {
  const uint32_t max = staleness_max(current_->id, word);
  return max == 0 ? 0 : choose_age_up_to(max, word, access);
}

[[gnu::noinline]] uint32_t Engine::choose_age_up_to(uint32_t max, WordId word,
                                                    const Operation& access) {
  const ThreadId thread = current_->id;
  const uint32_t chosen = scheduler_.staleness(access, max, [&](uint32_t age) {
    return memory_.allows(thread, word, access, age, would_write(word, access, age)) ||
           (access.may_fail && memory_.allows(thread, word, access, age, false));
  });
  current_->stale_load_count += chosen != 0 ? 1 : 0;
  if (chosen != 0 && options_.keep_features) add_feature(access, /*is_stale=*/true);
  return chosen;
}

[[gnu::flatten]] uint64_t Engine::load(const Operation& load) {
  if (!searching_) return read_word(load);
  step(load);
  const WordId word = locate(load);
  const uint32_t age = choose_age(word, load);
  const Store& read = memory_.load(current_->id, word, load.order, age);
  memory_.look_for_race(current_->id, word, load, /*writes=*/false);
  if (options_.is_causal) current_->spin_watch.note_seen(load, read.value, /*may_differ=*/false);
  if (options_.keep_account) [[unlikely]] {
    tell({.operation = load,
          .value = read.value,
          .read_from = read.by,
          .is_stale = age != 0,
          .newest = read_word(load)});
  }
  return read.value;
}

[[gnu::flatten]] void Engine::store(const Operation& store, uint64_t value) {
  if (!searching_) return write_word(store, value);
  step(store);
  const WordId word = locate(store);
  const uint32_t age = choose_age(word, store);
  memory_.store(scheduler_.current_step(), word, store, value, age);
  if (options_.is_causal) current_->spin_watch.clear();
  if (options_.keep_account) [[unlikely]] {
    tell({.operation = store,
          .value = truncate(value, store.size),
          .is_stale = age != 0,
          .newest = read_word(store)});
  }
}

Engine::Update Engine::update(const Operation& update, uint64_t operand) {
  const auto result_of = [&](uint64_t old) {
    return truncate(update.kind == Operation::Kind::kAdd ? old + operand : operand, update.size);
  };
  if (!searching_) {
    const uint64_t old = read_word(update);
    const bool writes = update.kind != Operation::Kind::kCompareExchange || old == update.expected;
    if (writes) write_word(update, result_of(old));
    return {old, writes};
  }
  step(update);
  const ThreadId thread = current_->id;
  const WordId word = locate(update);
  const uint32_t age = choose_age(word, update);
  const bool matches = would_write(word, update, age);
  const bool is_spurious = matches && update.may_fail &&
                           (!memory_.allows(thread, word, update, age, /*writes=*/true) ||
                            (memory_.allows(thread, word, update, age, /*writes=*/false) &&
                             scheduler_.fails_spuriously(update)));
  const bool writes = matches && !is_spurious;
  const Store read =
      memory_.load(thread, word, writes ? update.order : update.order_on_failure, age);
  const uint64_t value = writes ? result_of(read.value) : read.value;
  writes ? memory_.store(scheduler_.current_step(), word, update, value, age)
         : memory_.look_for_race(thread, word, update, /*writes=*/false);
  // To write back what was there changes nothing, as when a spinlock is found taken.
  value == read.value ? current_->spin_watch.note_seen(update, value, is_spurious)
                      : current_->spin_watch.clear();
  if (options_.keep_account) {
    tell({.operation = update,
          .value = value,
          .failed = !writes,
          .read_from = read.by,
          .is_stale = age != 0,
          .newest = read_word(update)});
  }
  return {read.value, writes};
}

bool Engine::would_spin_again(ThreadId thread) {
  return std::ranges::all_of(spin_watch(thread).round(), [&](const SpinWatch::Look& it) {
    return it.access.takes_lock() ? !memory_.is_free_for(it.access)
                                  : !it.may_differ && read_word(it.access) == it.seen;
  });
}

void Engine::perform_in_search(const Operation& operation) {
  using enum Operation::Kind;
  const ThreadId thread = current_->id;
  const Operation::Kind kind = operation.kind;
  if (kind == kPeek) return memory_.look_for_race(thread, locate(operation), operation, false);
  WAITLAB_CHECK(!operation.is_on_word() && !operation.takes_lock());
  if (kind > kCall && (!options_.is_causal || stopping_)) return;
  step(operation);
  if (options_.keep_account && kind <= kCall) tell({.operation = operation});
  if (kind == kFence) return memory_.fence(thread, operation.order);
  if (kind == kSignalFence || kind == kReadClock) return;
  current_->spin_watch.clear();
  if ((kind == kPlainRead || kind == kPlainWrite) && !memory_.access_plainly(thread, operation))
    stop();
  if (kind == kFree && operation.address != 0 && !memory_.deallocate(thread, operation)) stop();
  if (kind == kUnlock) unlock(operation);
}

void Engine::unlock(const Operation& unlock) {
  if (!memory_.unlock(current_->id, unlock)) stop();
  --current_->lock_count;
  for (ThreadSet& waiters = lock_waiters_[unlock.address]; waiters != 0; waiters &= waiters - 1) {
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
  if (*taken) current_->spin_watch.clear();
  // The strategy holds that attempt back until it can succeed, or nothing else can happen.
  current_->may_try_again = options_.is_causal && lock.may_fail;
  return *taken;
}

void Engine::wait_for_lock(uint32_t id) {
  if (current_->may_try_again || !memory_.is_held(id)) return;
  lock_waiters_[id] |= thread_bit(current_->id);
  block_until(kForever);
}

}  // namespace waitlab::sim
