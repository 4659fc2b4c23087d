// The messages that backends took up, and what became of each.
#pragma once

#include "sim/history/events.h"

namespace waitlab::sim {

// A message, which may later turn out to be, or to be part of, an execution.
struct Request {
  Owner part_of;  // Itself, until then.
  const Message* message = nullptr;
  uint32_t statement = kNobody;
  Tick begun_after = 0;
  // From the transaction's first message to the first reply after its end.
  Interval transaction;
  uint32_t marker_count = 0;  // Markers that start a statement, its parts' included.
  bool is_execution = false;
  bool failed =
      false;  // An execution, or a Bind of a known query id, that was answered with an error.
};

class Requests {
 public:
  explicit Requests(uint32_t slot_count) : slots_(slot_count) {}

  void follow(const RequestBegun& begun);
  void follow(const RequestExecuted& executed);
  void follow(const RequestFailed& failed);
  void follow(const Call& call);
  // A long run forgets those that have been judged.
  void forget_before(uint32_t slot, Tick tick);

  // Null for an owner that is no request, or is forgotten.
  [[nodiscard]] const Request* find(Owner owner) const {
    const Slot& slot = slots_[owner.slot];
    const uint32_t index = owner.number - slot.first_number;
    return index < slot.requests.size() ? &slot.requests[index] : nullptr;
  }
  // The execution or the message that it came to.
  [[nodiscard]] Owner resolve(Owner owner) const {
    const Request* request = find(owner);
    return request == nullptr || request->part_of == owner ? owner : resolve(request->part_of);
  }
  [[nodiscard]] const std::vector<Request>& of_slot(uint32_t slot) const {
    return slots_[slot].requests;
  }

 private:
  struct Slot {
    uint32_t first_number = Owner::kFirstRequest;
    std::vector<Request> requests;
    Tick last_tick = 0;
    Tick transaction_began = 0;
    std::vector<Owner> in_transaction;
  };

  Request* change(Owner owner) { return const_cast<Request*>(find(owner)); }

  std::vector<Slot> slots_;
};

}  // namespace waitlab::sim
