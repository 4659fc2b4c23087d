#include "sim/model/socket.h"

#include "sim/model/backend.h"
#include "sim/support/match.h"

namespace waitlab::sim {

void Socket::connect(const Actor& client) {
  client_ = &client;
  input_ = ClientLines(client.client_steps);
  session_.series = SeriesSet(client);
  pause_ns_ = 0;
}

const Message* Socket::read_message() {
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
      [&](const Message&) {
        lap_has_message_ = true;
        await_pause();
        if (!is_ended_) session_.note_message(step);
      },
      [&](const Pause& it) {
        if (const auto length_ns = length_of(it)) pause_ns_ = pause_ns_.value_or(0) + *length_ns;
      },
      [&](const Split& it) {
        if (const auto length_ns = length_of(it)) await_pause(), pause_ns_ = length_ns;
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
}

void Socket::await_client(int64_t duration_ns) {
  const Transaction& transaction = backend_.transaction;
  process_.state.reading = true;
  deliver_notifications();
  if (session_.frame_count() == 0)
    process_.label = {transaction.is_open() ? kIdleInTransaction : kIdle};
  if (std::exchange(latch_is_set_, false)) session_.read_from_client(0, transaction.letter());
  const int64_t left_ns = std::max<int64_t>(idle_deadline_ns_ - now_ns(), 0);
  session_.read_from_client(std::min(duration_ns, left_ns), transaction.letter());
  if (left_ns <= duration_ns) end_with(idle_sqlstate_);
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
  if (session_.frame_count() != 0) throw Termination{};
  session_.reply_error(sqlstate, /*query_id=*/0);
  is_ended_ = true;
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
    notify();
    deliver_notifications();
  }
  process_.state.reading = false;
  pause_ns_ = 0;
}

void Socket::catch_up(const client::CatchUp& interrupt) {
  const bool needs_transaction = !backend_.transaction.is_open();
  process_.label = {.activity = Activity::kInterrupt};
  if (needs_transaction) backend_.transaction.start_command();
  for (uint32_t i = 0; interrupt.event != 0 && i < interrupt.times; ++i) {
    // To await the client between messages is to be idle, whatever led to it.
    const bool is_idle = interrupt.event == WAITLAB_CLIENT_READ;
    if (is_idle) process_.label = {kIdleInTransaction};
    session_.wait(interrupt.event, cluster_.draw(interrupt.duration));
    process_.label = {.activity = Activity::kInterrupt};
  }
  if (needs_transaction) backend_.transaction.commit();
}

void Socket::deliver_notifications() {
  if (notification_count_ == 0 || backend_.transaction.is_open()) return;
  const Label interrupted = std::exchange(process_.label, {.activity = Activity::kInterrupt});
  backend_.transaction.begin();
  for (; notification_count_ != 0; --notification_count_) session_.reply('A');
  set_latch();
  backend_.transaction.commit();
  process_.label = interrupted;
}

void Socket::receive_copy_data(const Statement& copy) {
  using namespace message;
  session_.reply('G');
  for (;;) {
    const Message* next = read_message();
    // The protocol ignores these two here, since a client may not have known that it sent a COPY.
    if (next != nullptr && is<Sync, Flush>(*next)) continue;
    if (next == nullptr || !is<CopyData, CopyDone, CopyFail>(*next)) {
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
