#include "sim/check/requests.h"

#include "sim/support/check.h"

namespace waitlab::sim {

void Requests::follow(const RequestBegun& begun) {
  // A backend whose trace is never judged must not fill memory.
  constexpr size_t kKeptMax = 1 << 20;
  Slot& slot = slots_[begun.request.slot];
  if (slot.requests.size() == kKeptMax)
    forget_before(begun.request.slot, slot.requests[kKeptMax / 2].begun_after);
  WAITLAB_CHECK(begun.request.number == slot.first_number + slot.requests.size());
  const Owner part_of = begun.within.is_request() ? begun.within : begun.request;
  slot.requests.push_back({part_of, begun.message, begun.statement, slot.last_tick});
}

void Requests::follow(const RequestExecuted& executed) {
  Request* execution = change(executed.request);
  if (execution == nullptr || execution->is_execution) return;
  if (Request* query = change(execution->part_of); query != nullptr && query != execution) {
    query->marker_count -= execution->marker_count;
  }
  execution->part_of = executed.request;
  execution->is_execution = true;
  // Only a statement's first execution takes its Parse.
  if (Request* parse = change(executed.parse);
      parse != nullptr && parse->part_of == executed.parse) {
    parse->part_of = executed.request;
    execution->marker_count += parse->marker_count;
  }
}

void Requests::follow(const RequestFailed& failed) {
  if (Request* execution = change(failed.request)) execution->failed = true;
}

void Requests::follow(const Call& call) {
  const auto* observed = as<call::Observe>(call.what);
  const waitlab_signal signal =
      observed != nullptr ? observed->signal : waitlab_signal{WAITLAB_LEAVE};
  Request* request = change(call.label.owner);
  // Transaction and idle markers are no message's own: nearly every failure writes a TxnAbort.
  const bool starts = signal.frame == WAITLAB_EXECUTOR_START || signal.frame == WAITLAB_UTILITY;
  if (request != nullptr &&
      (signal.kind == WAITLAB_ANALYZED || (signal.kind == WAITLAB_ENTER && starts))) {
    ++request->marker_count;
    if (Request* whole = change(request->part_of); whole != nullptr && whole != request)
      ++whole->marker_count;
  }
  if (call.in_worker) return;

  Slot& slot = slots_[call.slot];
  slot.last_tick = call.when.began;
  if (slot.in_transaction.empty()) slot.transaction_began = call.when.began;
  if (request != nullptr && request->transaction.began == kNeverTick) {
    request->transaction.began = slot.transaction_began;
    slot.in_transaction.push_back(call.label.owner);
  }
  const char reply = signal.reply;
  if (call.transaction != WAITLAB_NO_TRANSACTION ||
      (reply != 'Z' && reply != 'C' && reply != 'I' && reply != '3')) {
    return;
  }
  for (const Owner member : slot.in_transaction)
    change(member)->transaction.returned = call.when.returned;
  slot.in_transaction.clear();
}

void Requests::forget_before(uint32_t slot_number, Tick tick) {
  Slot& slot = slots_[slot_number];
  const auto end = std::ranges::lower_bound(slot.requests, tick, {}, &Request::begun_after);
  slot.first_number += static_cast<uint32_t>(end - slot.requests.begin());
  slot.requests.erase(slot.requests.begin(), end);
  std::erase_if(slot.in_transaction, [&](Owner it) { return it.number < slot.first_number; });
}

}  // namespace waitlab::sim
