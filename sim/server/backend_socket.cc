// A backend's life, and what it reads from its client.
//
// The client needs no thread of its own. It pauses only for the replies that are due, and the
// backend has queued all of those by the time that it finds its buffer empty.
#include "sim/server/backend.h"
#include "sim/server/reader.h"

namespace waitlab::sim {
namespace {

// How long a client takes to answer when the scenario does not say: to connect, and to hang up.
constexpr int64_t kRoundTripNs = 50'000;

}  // namespace

Backend::Backend(Cluster& cluster, Process::Options options)
    : cluster_(cluster), session_(cluster, options), process_(session_.process) {}

void Backend::serve(Cluster& cluster, uint32_t slot) {
  const Actor& client = cluster.scenario.actors[slot];
  Backend backend(cluster, {.slot = slot, .backend_type = client.backend_type});
  backend.input_ = client.steps;
  backend.start_up(static_cast<waitlab_level>(cluster.scenario.settings.capture));
  // Starting up reads the catalogs, in a transaction.
  backend.start_command();
  backend.commit();
  backend.ready_for_query();
  backend.process_.state.serving = true;
  backend.session_.observe(true);
  backend.pause_ns_ = 0;
  while (const Step* message = backend.read_message()) {
    backend.handle(*message);
    if (backend.lost_protocol_sync_) break;
  }
  backend.shut_down();
}

void Backend::start_up(waitlab_level level) {
  process_.start();
  if (level != WAITLAB_OFF) process_.set_level(level);
}

void Backend::shut_down() {
  session_.observe(false);
  process_.state.reading = false;
  process_.end_session();
  process_.state.exiting = true;
  process_.label = {};
  if (transaction_.block != Block::kNone && transaction_.block != Block::kFailed) {
    abort_transaction();
  }
  Reader reader(cluster_, nullptr);
  if (!cluster_.has(WAITLAB_HAS_ORPHANS)) {
    process_.flush();
    reader.read_final_trace(process_.slot());
  }
  process_.exit();
  if (cluster_.has(WAITLAB_HAS_ORPHANS)) reader.read_final_trace(process_.slot());
}

// Returns null once the client has hung up.
const Step* Backend::read_message() {
  const auto await_pause = [&] {
    if (pause_ns_) await_client(*pause_ns_ != 0 ? *pause_ns_ : kRoundTripNs);
    pause_ns_.reset();
  };
  while (!input_.empty() || next_lap()) {
    const Step& step = input_.front();
    input_ = input_.subspan(1);
    switch (step.verb) {
      case Verb::kPause: pause_ns_ = pause_ns_.value_or(0) + cluster_.draw(step.duration); break;
      case Verb::kSplit:
        await_pause();
        pause_ns_ = cluster_.draw(step.duration);
        break;
      case Verb::kNotify:
      case Verb::kCatchUp:
        pause_ns_ = pause_ns_.value_or(0);
        await_pause();
        serve_interrupt(step);
        pause_ns_ = 0;
        break;
      case Verb::kStatementTimeout: statement_timeout_ns_ = cluster_.draw(step.duration); break;
      case Verb::kLockTimeout: lock_timeout_ns_ = cluster_.draw(step.duration); break;
      case Verb::kObserve: session_.forget_observed(); break;
      case Verb::kRepeat:
        repeat_ = &step;
        begin_lap();
        break;
      default:
        lap_has_message_ = true;
        await_pause();
        session_.note_message(step);
        return &step;
    }
  }
  // The wait for the hang-up is no part of the exchange, but a needless wake-up before it is.
  if (std::exchange(latch_is_set_, false)) await_client(0);
  session_.observe(false);
  pause_ns_ = pause_ns_.value_or(0);
  await_pause();
  return nullptr;
}

void Backend::await_client(int64_t duration_ns) {
  process_.state.reading = true;
  deliver_notifications();
  constexpr std::string_view kBlockLetters = "-iTTEE";
  const char block = kBlockLetters[static_cast<size_t>(transaction_.block)];
  if (session_.frame_count() == 0) {
    process_.label = {transaction_.block == Block::kNone ? kIdle : kIdleInTransaction};
  }
  if (std::exchange(latch_is_set_, false)) session_.read_from_client(0, block);
  session_.read_from_client(duration_ns, block);
  process_.state.reading = false;
}

void Backend::serve_interrupt(const Step& interrupt) {
  session_.note_message(interrupt);
  if (interrupt.verb == Verb::kNotify) {
    if (listening_) ++notification_count_;
    process_.state.reading = true;
    deliver_notifications();
    process_.state.reading = false;
    return;
  }
  // In the middle of a COPY it only wakes the backend.
  if (session_.frame_count() != 0) return;
  const bool needs_transaction = transaction_.block == Block::kNone;

  process_.state.reading = true;
  process_.label = {kBackground, Phase::kNone, Activity::kInterrupt};
  if (needs_transaction) start_command();
  for (uint32_t i = 0; interrupt.event != 0 && i < interrupt.times; ++i) {
    session_.wait(interrupt.event, cluster_.draw(interrupt.duration));
  }
  if (needs_transaction) commit();
  process_.state.reading = false;
}

void Backend::deliver_notifications() {
  if (notification_count_ == 0 || transaction_.block != Block::kNone) return;
  const Label interrupted =
      std::exchange(process_.label, {kBackground, Phase::kNone, Activity::kInterrupt});
  set_block(Block::kStarted);
  transaction_.last_execution = kBackground;
  for (; notification_count_ != 0; --notification_count_) session_.reply('A');
  latch_is_set_ = true;
  commit();
  process_.label = interrupted;
}

void Backend::receive_copy_data(const Statement& statement) {
  const auto fail_while_reading = [&](const char* sqlstate) {
    lost_protocol_sync_ = process_.state.reading = true;
    throw SqlError{sqlstate};
  };
  session_.reply('G');
  for (;;) {
    const Step* message = read_message();
    if (message == nullptr) return fail_while_reading("08006");
    switch (message->verb) {
      case Verb::kCopyDone: return check_for_interrupts();
      case Verb::kCopyData:
        check_for_interrupts();
        act(statement, Stage::kSend);
        break;
      // The protocol ignores these two here, since a client may not have known that it sent a COPY.
      case Verb::kSync:
      case Verb::kFlush: break;
      default: return fail_while_reading("08P01");
    }
  }
}

}  // namespace waitlab::sim
