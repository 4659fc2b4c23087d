#include "sim/model/socket.h"

#include "sim/model/backend.h"
#include "sim/support/match.h"

namespace waitlab::sim {

namespace {

// The protocol ignores Sync and Flush there, since a client may not have known that it sent a COPY.
bool fits_copy(const Message& sent) {
  using namespace message;
  return is<CopyData, CopyDone, CopyFail, Sync, Flush>(sent);
}

}  // namespace

void Socket::connect(const Actor& client) {
  client_ = &client;
  input_ = ClientLines(client.client_steps);
  session_.series = SeriesSet(client);
  pause_ns_ = 0;
}

const Message* Socket::read_message() {
  end_if_write_failed();
  if (is_ended_) return nullptr;
  do {
    while (const ClientStep* step = input_.next()) {
      const Message* message = follow(*step);
      if (is_ended_) return nullptr;
      if (message == nullptr) continue;
      idle_deadline_ns_ = kForever;
      return message;
    }
  } while (next_lap());
  // The wait for the hang-up is no part of the exchange, but a needless wake-up before it is.
  if (std::exchange(latch_is_set_, false)) await_client(0);
  session_.observe(false);
  pause_ns_ = pause_ns_.value_or(0);
  await_pause();
  return nullptr;
}

const Message* Socket::follow(const ClientStep& step) {
  using namespace client;
  Waiter& waiter = backend_.waiter;
  const auto never = [] { ABSL_RAW_LOG(FATAL, "no such line reaches a backend"); };
  const auto length_of = [&](const auto& it) {
    return session_.series.next(it.series, cluster_.draw(it.duration));
  };
  match(
      step,
      [&](const Message& it) {
        lap_has_message_ = true;
        // A COPY refuses a message by its first byte.
        if (is_split_ && session_.frame_count() != 0 && !fits_copy(it)) pause_ns_.reset();
        await_pause();
        if (!is_ended_) session_.note_message(step);
      },
      [&](const Pause& it) {
        const auto length_ns = length_of(it);
        if (length_ns) pause_ns_ = pause_ns_.value_or(0) + *length_ns, is_split_ = false;
      },
      [&](const Split& it) {
        const auto length_ns = length_of(it);
        if (length_ns) await_pause(), pause_ns_ = length_ns, is_split_ = true;
      },
      [&](const Terminate&) { serve_interrupt(step); },
      [&](const IdleTimeout& it) { idle_timeout_ns_ = cluster_.draw(it.duration); },
      [&](const IdleInTransactionTimeout& it) {
        idle_in_transaction_timeout_ns_ = cluster_.draw(it.duration);
      },
      [&](const Notify&) { serve_interrupt(step); }, [&](const CatchUp&) { serve_interrupt(step); },
      [&](const StatementTimeout& it) { waiter.statement_timeout_ns = cluster_.draw(it.duration); },
      [&](const LockTimeout& it) { waiter.lock_timeout_ns = cluster_.draw(it.duration); },
      [&](const Observe&) { session_.forget_observed(); },
      // unfold() spells out the first, ClientLines takes the next three, and the host refuses the
      // rest.
      [&](const client::Run&) { never(); }, [&](const Loop&) { never(); },
      [&](const End&) { never(); }, [&](const Series&) { never(); }, [&](const Sql&) { never(); },
      [&](const Prepared&) { never(); }, [&](const HangUp&) { never(); },
      [&](const Reconnect&) { never(); },
      [&](const Repeat& it) {
        repeat_ = &it;
        lap_ = input_.rest();
        begin_lap();
      });
  return as<Message>(step);
}

void Socket::await_pause() {
  // How long a client takes to answer when the scenario does not say: to connect, and to hang up.
  constexpr int64_t kRoundTripNs = 50'000;
  if (pause_ns_ && !is_ended_) await_client(*pause_ns_ != 0 ? *pause_ns_ : kRoundTripNs);
  pause_ns_.reset();
  is_split_ = false;
}

void Socket::label_as_idle() {
  process_.label = {backend_.transaction.is_open() ? kIdleInTransaction : kIdle};
}

void Socket::await_client(int64_t duration_ns) {
  Listener& listener = backend_.listener;
  const auto read = [&](int64_t length_ns) {
    session_.start_read(backend_.transaction.letter());
    const int64_t slept_ns = listener.sleep(length_ns);
    process_.end_wait();
    return slept_ns;
  };
  process_.state.reading = true;
  do {
    listener.deliver();
    if (session_.frame_count() == 0) label_as_idle();
    if (session_.is_client_gone()) {
      end_if_write_failed();
      is_ended_ = true;
      break;
    }
    if (std::exchange(latch_is_set_, false)) read(0);
    const int64_t left_ns = std::max<int64_t>(idle_deadline_ns_ - now_ns(), 0);
    const int64_t slept_ns = read(std::min(duration_ns, left_ns));
    if (slept_ns == left_ns) end_with(idle_sqlstate_);
    duration_ns -= slept_ns;
  } while (!is_ended_ && listener.take_wake_up());
  process_.state.reading = false;
}

void Socket::start_idle_timer() {
  const bool is_in_transaction = backend_.transaction.is_open();
  const int64_t timeout_ns = is_in_transaction ? idle_in_transaction_timeout_ns_ : idle_timeout_ns_;
  idle_deadline_ns_ = timeout_ns == 0 ? kForever : now_ns() + timeout_ns;
  idle_sqlstate_ = is_in_transaction ? "25P03" : "57P05";
}

// A FATAL error as the backend awaits input. In a COPY it is that statement's.
void Socket::end_with(const char* sqlstate) {
  if (session_.frame_count() != 0) throw Termination{sqlstate};
  session_.reply_error(sqlstate, /*query_id=*/0);
  is_ended_ = true;
}

void Socket::end_if_write_failed() {
  if (!session_.has_write_failed()) return;
  if (session_.frame_count() == 0) label_as_idle();
  end_with("08006");
}

void Socket::write_in_statement() {
  if (is_worker() || backend_.waiter.holding_interrupts) return;
  backend_.waiter.check_for_interrupts();
  session_.flush_replies(/*has_more=*/true);
  if (session_.has_write_failed()) throw Termination{"08006"};
}

void Socket::serve_interrupt(const ClientStep& interrupt) {
  pause_ns_ = pause_ns_.value_or(0);
  await_pause();
  if (is_ended_) return;
  session_.note_message(interrupt);
  process_.state.reading = true;
  if (const auto* it = as<client::CatchUp>(interrupt)) {
    // In the middle of a COPY it only wakes the backend.
    if (session_.frame_count() == 0) catch_up(*it);
  } else if (is<client::Terminate>(interrupt)) {
    end_with("57P01");
  } else {
    backend_.listener.publish();
    backend_.listener.signal_all();
    backend_.listener.deliver();
  }
  process_.state.reading = false;
  pause_ns_ = 0;
}

void Socket::catch_up(const client::CatchUp& interrupt) {
  const bool needs_transaction = !backend_.transaction.is_open();
  process_.label = {.activity = Activity::kInterrupt};
  for (uint32_t i = 0; interrupt.event != 0 && i < interrupt.times; ++i) {
    // To await the client between messages is to be idle, whatever led to it.
    if (interrupt.event == WAITLAB_CLIENT_READ) label_as_idle();
    session_.wait(interrupt.event, cluster_.draw(interrupt.duration));
    process_.label = {.activity = Activity::kInterrupt};
  }
  // Invalidations are read as a transaction starts, before it shows as open.
  if (!needs_transaction) return;
  backend_.transaction.start_command();
  backend_.transaction.commit();
}

void Socket::receive_copy_data(const Statement& copy) {
  using namespace message;
  session_.reply('G');
  session_.flush_replies();
  for (;;) {
    const Message* next = read_message();
    if (next != nullptr && is<Sync, Flush>(*next)) continue;
    if (next == nullptr || !fits_copy(*next)) {
      has_lost_sync_ = process_.state.reading = true;
      throw SqlError{next == nullptr ? "08006" : "08P01"};
    }
    backend_.waiter.check_for_interrupts();
    if (is<CopyDone>(*next)) return;
    if (is<CopyFail>(*next)) throw SqlError{"57014"};
    backend_.statements.act(copy, Stage::kSend);
  }
}

// A copy that is free takes its client's next arrival, however late that makes it, as in pgbench.
void Socket::begin_lap() {
  cluster_.spend_budget();
  const int64_t free_ns = now_ns() + pause_ns_.value_or(0);
  lap_due_ns_ = free_ns;
  if (!repeat_->duration.is_zero()) {
    Arrivals& arrivals = cluster_.arrivals.write()[client_->copy_of];
    lap_due_ns_ = arrivals.last_ns += draw(arrivals.choices, repeat_->duration);
  }
  const int64_t start_ns = std::max(free_ns, lap_due_ns_);
  const bool is_over = start_ns >= cluster_.scenario.settings.run_for.min_ns;
  if (!is_over) pause_ns_ = start_ns - now_ns();
  input_ = ClientLines(lap_.first(is_over ? 0 : lap_.size()));
  lap_has_message_ = false;
}

// Returns whether the client has anything left to do.
bool Socket::next_lap() {
  if (repeat_ == nullptr || !lap_has_message_) return false;
  const int64_t round_trip_ns = cluster_.draw(cluster_.scenario.settings.round_trip);
  cluster_.log(Lap{process_.slot(), now_ns() + round_trip_ns - lap_due_ns_});
  pause_ns_ = pause_ns_.value_or(0) + round_trip_ns;
  begin_lap();
  return !input_.rest().empty();
}

}  // namespace waitlab::sim
