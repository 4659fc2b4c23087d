#include "hooks/postgres/recording.h"

#include <array>
#include <new>
#include <utility>

namespace waitlab::postgres {
namespace {

template <typename Work>
auto holding(LWLock* lock, Work work) {
  struct Release {  // Safe as a destructor, since nothing raises an error under this lock.
    LWLock* held;
    ~Release() { LWLockRelease(held); }
  };
  LWLockAcquire(lock, LW_EXCLUSIVE);
  const Release release{lock};
  return work();
}

}  // namespace

Recording::Following Recording::follow() {
  return holding(lock_, [&] {
    end_if_lease_has_ended();
    return Following{generation(), is_on() && !is_mine(), options_.with_sql};
  });
}

void Recording::add_note(std::string_view line, SpoolEntry::Kind kind, Oid role) {
  const SpoolEntry entry = {.kind = kind, .size = static_cast<uint32_t>(line.size()), .role = role};
  holding(lock_, [&] {
    if (!is_on()) return;
    if (entry.whole_size() > spool_.size() - spool_used_) {
      ++losses_.note_count;
      return;
    }
    auto* place = new (&spool_[spool_used_]) SpoolEntry(entry);
    line.copy(reinterpret_cast<char*>(place + 1), line.size());
    spool_used_ += entry.whole_size();
  });
}

bool Recording::sweep(uint32_t slot) {
  record::RingSlot& ring = collector().slot(slot).ring;
  waitlab_trace_read probe{};
  if (ring.read({}, probe) != WAITLAB_OK || !probe.orphaned) return false;
  // A recording that begins after this check wants nothing of a ring that has already ended.
  if (is_on()) holding(lock_, [&] { spool_rest_of(slot); });
  return ring.sweep();
}

int32_t Recording::begin(Options options) {
  return holding(lock_, [&] {
    end_if_lease_has_ended();
    if (is_on()) return reader_pid_;
    for (uint32_t slot = 0; slot < collector().config().slot_count; ++slot) skip_to_end(slot);
    spool_used_ = 0;
    reader_pid_ = MyProcPid;
    options_ = options;
    losses_ = {};
    // Relaxed: the lock orders it.
    lease_end_ns_.store(platform::now_ns() + options.lease_ns, std::memory_order_relaxed);
    advance_generation();
    return 0;
  });
}

bool Recording::renew_lease() {
  return holding(lock_, [&] {
    if (!is_mine()) return false;
    // Relaxed: the lock orders it.
    lease_end_ns_.store(platform::now_ns() + options_.lease_ns, std::memory_order_relaxed);
    return true;
  });
}

void Recording::end() {
  holding(lock_, [&] {
    if (is_mine()) advance_generation();
  });
}

size_t Recording::take_spool(char* out) {
  return holding(lock_, [&] {
    if (!is_mine()) return size_t{0};
    std::memcpy(out, spool_.data(), spool_used_);
    return std::exchange(spool_used_, 0);
  });
}

bool Recording::take_records(uint32_t slot, waitlab_trace_read& read) {
  return holding(lock_, [&] {
    if (!is_mine() || !read_on(slot, read)) return false;
    losses_.record_count += read.lost_count;
    return true;
  });
}

Recording::Losses Recording::losses() {
  return holding(lock_, [&] { return losses_; });
}

// A process that sleeps would not notice, and those that are stuck already matter most. Every
// sleeper must put up with a needless wake-up.
void Recording::advance_generation() {
  // Relaxed: the lock orders it, and so does SetLatch().
  generation_.store(generation() + 1, std::memory_order_relaxed);
  for (PGPROC& process : std::span(ProcGlobal->allProcs, ProcGlobal->allProcCount)) {
    if (process.pid != 0) SetLatch(&process.procLatch);
  }
}

void Recording::end_if_lease_has_ended() {
  if (is_on() && lease_has_ended()) advance_generation();
}

bool Recording::read_on(uint32_t slot, waitlab_trace_read& read) {
  if (collector().slot(slot).ring.read(cursors_[slot], read) != WAITLAB_OK) return false;
  cursors_[slot] = read.next;
  return true;
}

// Returns how many records the cursor passed.
uint64_t Recording::skip_to_end(uint32_t slot) {
  std::array<waitlab_record, 128> records;
  waitlab_trace_read read = {.records = records.data(), .record_capacity = records.size()};
  uint64_t count = 0;
  // One lap at most, in case its owner writes as fast as this reads.
  while (count <= collector().config().ring_capacity && read_on(slot, read)) {
    count += read.record_count + read.lost_count;
    if (read.record_count < records.size()) break;
  }
  return count;
}

void Recording::spool_rest_of(uint32_t slot) {
  if (const size_t room = spool_.size() - spool_used_; room > sizeof(SpoolEntry)) {
    auto* entry = reinterpret_cast<SpoolEntry*>(&spool_[spool_used_]);
    waitlab_trace_read read = {.records = reinterpret_cast<waitlab_record*>(entry + 1),
                               .record_capacity = (room - sizeof *entry) / sizeof(waitlab_record)};
    if (!read_on(slot, read)) return;
    losses_.record_count += read.lost_count;
    *entry = {.kind = SpoolEntry::Kind::kRecords,
              .size = static_cast<uint32_t>(read.record_count * sizeof(waitlab_record)),
              .pid = read.owner_pid,
              .slot = slot,
              .ring_id = read.next.ring_id};
    if (read.record_count != 0) spool_used_ += entry->whole_size();
  }
  losses_.record_count += skip_to_end(slot);
}

}  // namespace waitlab::postgres
