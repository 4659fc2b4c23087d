#include "hooks/record/ring_slot.h"

namespace waitlab::record {

RingSlot::~RingSlot() {
  if (tenancy_.ring != nullptr) Ring::destroy(tenancy_.ring);
}

template <typename Change>
bool RingSlot::change_tenancy(Change change) {
  platform::lock(kControlLock, platform::LockMode::kExclusive);
  platform::note_write(&tenancy_, sizeof tenancy_);
  Ring* const before = tenancy_.ring;
  change(tenancy_);
  const bool let_go = before != nullptr && before != tenancy_.ring;
  platform::unlock(kControlLock);
  if (let_go) Ring::destroy(before);
  return let_go;
}

Ring* RingSlot::attach(int32_t pid, const waitlab_config& config) {
  Ring* const ring = Ring::create(config.ring_capacity, config.first_position);
  if (ring == nullptr) return nullptr;
  change_tenancy([&](Tenancy& tenancy) {
    tenancy = {.ring = ring, .ring_id = tenancy.ring_id + 1, .pid = pid, .orphaned = false};
  });
  return ring;
}

void RingSlot::detach() {
  change_tenancy([](Tenancy& tenancy) { tenancy.ring = nullptr; });
}

void RingSlot::orphan() {
  change_tenancy([](Tenancy& tenancy) { tenancy.orphaned = true; });
}

bool RingSlot::sweep() {
  return change_tenancy([](Tenancy& tenancy) {
    if (tenancy.orphaned) tenancy.ring = nullptr;
  });
}

waitlab_result RingSlot::read(waitlab_cursor cursor, waitlab_trace_read& out) const {
  platform::lock(kControlLock, platform::LockMode::kShared);
  platform::note_read(&tenancy_, sizeof tenancy_);
  const Tenancy tenancy = tenancy_;
  if (tenancy.ring != nullptr) {
    tenancy.ring->read(cursor.ring_id == tenancy.ring_id ? cursor.position : 0, out);
    out.next.ring_id = tenancy.ring_id;
    out.owner_pid = tenancy.pid;
    out.orphaned = tenancy.orphaned;
  }
  platform::unlock(kControlLock);
  return tenancy.ring != nullptr ? WAITLAB_OK : WAITLAB_ABSENT;
}

}  // namespace waitlab::record
