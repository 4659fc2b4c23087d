#include "sim/live/runtime/baton.h"

#include <algorithm>

#include "sim/live/runtime/snapshot.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"

namespace waitlab::sim::live {

Channel* channel;

namespace {

Seat own_seat;

// Returns the epoch.
uint32_t await_baton() {
  const auto epoch_of = [](uint64_t ticket) { return static_cast<uint32_t>(ticket >> 32); };
  const auto is_left_over = [&](uint64_t ticket) {
    return !has_snapshot() && epoch_of(ticket) != own_seat.epoch;
  };
  const uint64_t holder = channel->baton.await(own_seat.slot, nullptr, [&](uint64_t ticket) {
    return static_cast<int32_t>(ticket) == own_seat.pid || is_left_over(ticket);
  });
  if (is_left_over(holder)) system_call(SYS_exit_group, 0);
  const int32_t core = channel->drivers_core;
  if (std::exchange(channel->cores[own_seat.slot], core) != core) bind_to_core(core);
  return epoch_of(holder);
}

Process& starter() {
  Process* first_backend = process_of(0);
  return first_backend != nullptr ? *first_backend : postmaster();
}

// Each process takes its own, in turn. Returns true when it is resumed from it.
bool join_snapshot() {
  self->is_in_snapshot = true;
  if (save_process(/*resets_server=*/self == &starter())) return true;
  const auto next = std::ranges::find_if(
      processes(), [](const Process& it) { return it.is_live() && !it.is_in_snapshot; });
  if (next != processes().end()) {
    pass_baton(&*next);
    return false;
  }
  save_server();
  channel->starter = seat_of(starter());
  pass_baton(nullptr);
  return false;
}

void reset_server() {
  for (const Process& process : processes()) {
    if (process.is_live() && !process.is_in_snapshot) channel->baton.ring(process.slot());
  }
  restore_server();
}

}  // namespace

Seat seat_of(const Process& process) { return {process.slot(), process.pid, own_seat.epoch}; }
void take_seat(Seat seat) { own_seat = seat; }

void pass_baton(const Process* next) {
  const KeepErrno keep_errno;
  if (next == nullptr) {
    channel->outcome.last_slot = own_seat.slot;
    return channel->baton.pass_to({.epoch = own_seat.epoch});
  }
  channel->running_slot.store(next->slot(), std::memory_order_relaxed);
  channel->baton.pass_to(seat_of(*next));
}

void await_turn() {
  const KeepErrno keep_errno;
  for (;;) {
    // A process that a run does not wake is not restored, and one that it wakes is only then.
    if (await_baton() != own_seat.epoch) restore_process();
    if (channel->request.order == Request::Order::kTakeSnapshot) {
      if (!join_snapshot()) continue;
      own_seat.epoch = channel->starter.epoch;
    }
    if (channel->is_run_begun) return note_running();
    if (has_snapshot()) reset_server();
    const Process* first = begin_run();
    if (first == self) return note_running();
    pass_baton(first);
  }
}

}  // namespace waitlab::sim::live
