// The C++ memory model, as far as docs/search.md says: which stores a load may see, and which
// plain accesses race. Happens-before is tracked with vector clocks, as in Relacy and loom.
//
// Real memory always holds a word's newest value. Its last few stores are remembered beside it.
#pragma once

#include <array>
#include <cstring>
#include <string>

#include "sim/engine/arena.h"
#include "sim/engine/schedule.h"

namespace waitlab::sim {

enum class Order : uint8_t { kRelaxed, kAcquire, kRelease, kAcqRel, kSeqCst };

struct Site {
  const char* file = "";
  int line = 0;

  [[nodiscard]] std::string text() const { return file + (':' + std::to_string(line)); }
};

struct Word {
  void* address;
  size_t size;  // 4 or 8.

  [[nodiscard]] uint64_t read() const {
    return size == 4 ? *static_cast<const uint32_t*>(address)
                     : *static_cast<const uint64_t*>(address);
  }
  void write(uint64_t value) const {
    if (size == 4) {
      *static_cast<uint32_t*>(address) = static_cast<uint32_t>(value);
    } else {
      *static_cast<uint64_t*>(address) = value;
    }
  }
};

// Lane t counts thread t's releases. One SIMD register.
using VectorClock [[gnu::vector_size(2 * kSearchThreadsMax)]] = int16_t;

class MemoryModel {
 public:
  static constexpr uint32_t kStoresRemembered = 4;

  struct Store {
    VectorClock released;    // What acquiring this store synchronises with.
    VectorClock first_seen;  // When each thread first wrote or read it.
    uint64_t value;
  };
  struct Location {
    std::array<Store, kStoresRemembered> stores;
    uint32_t store_count;  // Ever; the newest is at (store_count - 1) % kStoresRemembered.
    uint32_t block;
    size_t offset;

    Store& by_age(uint32_t age) { return stores[(store_count - 1 - age) % kStoresRemembered]; }
  };

  // What is wrong with an access. Any but a race means that it must not go ahead.
  enum class Verdict : uint8_t { kFine, kRace, kFreed, kOutside };

  explicit MemoryModel(Arena& arena);
  void reset();

  // `parent`'s past happens before `thread`; with thread == parent, only the set-up does.
  void start_thread(ThreadId thread, ThreadId parent);
  [[nodiscard]] bool clock_is_full(ThreadId thread) const {
    return threads_[thread].clock[thread] > kNever - 16;
  }

  // Finds the word's history, which stays put until the next call.
  Verdict locate(ThreadId thread, Word word, Location*& location) {
    const size_t offset = arena_.offset_of(word.address);
    if (offset >= arena_.used_bytes() || offset % word.size != 0) return Verdict::kOutside;
    const uint32_t entry = arena_.shadow(offset);
    location = entry != 0 ? &locations_[entry - 1] : add_location(word);
    if (location == nullptr) return Verdict::kOutside;
    // A plain write, such as a memset, hides everything before it.
    if (location->by_age(0).value != word.read()) restart_history(*location, word);
    return location->block < first_run_block_ ? Verdict::kFine : touch(thread, location->block);
  }

  // How many stores back a load may look.
  uint32_t staleness_max(ThreadId thread, Location& location, Order order) {
    if (order == Order::kSeqCst) fence(thread, order);
    const uint32_t oldest = std::min(location.store_count, kStoresRemembered) - 1;
    uint32_t age = 0;
    // Coherence: a store hides older ones once any access to it happens before this load.
    while (age < oldest && !any(location.by_age(age).first_seen <= threads_[thread].clock)) ++age;
    return age;
  }

  uint64_t load(ThreadId thread, Location& location, uint32_t age, Order order) {
    Thread& self = threads_[thread];
    Store& store = location.by_age(age);
    const VectorClock now = only_own_lane(self);
    store.first_seen = store.first_seen < now ? store.first_seen : now;
    join(acquires(order) ? self.clock : self.acquirable, store.released);
    return store.value;
  }

  // A read-modify-write continues the release sequence of the store that it read.
  void store(ThreadId thread, Location& location, Word word, uint64_t value, Order order,
             bool is_update) {
    Thread& self = threads_[thread];
    VectorClock released = releases(order) ? self.clock : self.fenced;
    if (is_update) join(released, location.by_age(0).released);

    word.write(value);
    ++location.store_count;
    location.by_age(0) = {released, only_own_lane(self), word.read()};
    if (releases(order)) tick(self);
    if (order == Order::kSeqCst) fence(thread, order);
  }

  void fence(ThreadId thread, Order order);

  // A lock, or anything else that passes happens-before on through `through`.
  void acquire(ThreadId thread, const VectorClock& through) {
    join(threads_[thread].clock, through);
  }
  void release(ThreadId thread, VectorClock& through);

  // Blocks that are allocated before begin_run() are visible to every thread.
  void begin_run(uint32_t block_count) { first_run_block_ = block_count; }
  void allocated(ThreadId thread, Site site);
  Verdict freed(ThreadId thread, const void* address, Site site);
  Verdict plain_access(ThreadId thread, const void* address, size_t size, bool write, Site site);
  // After a verdict of kRace or kFreed: where the other party was.
  [[nodiscard]] Site conflict() const { return conflict_; }

 private:
  static constexpr int16_t kNever = INT16_MAX;

  struct Thread {
    VectorClock lane;  // All ones in its own lane.
    VectorClock clock;
    VectorClock fenced;      // The clock at the last release fence.
    VectorClock acquirable;  // What the next acquire fence will add to the clock.
  };
  struct BlockUse {
    VectorClock last_access;
    ThreadId allocator;
    int16_t allocated_at;
    bool freed;
    Site site;  // Of its allocation, or else of its freeing.
  };
  struct PlainAccess {
    size_t begin;
    size_t end;
    ThreadId thread;
    int16_t at;
    bool write;
    Site site;
  };

  static bool acquires(Order order) { return order != Order::kRelaxed && order != Order::kRelease; }
  static bool releases(Order order) { return order >= Order::kRelease; }
  static void join(VectorClock& into, VectorClock other) { into = into > other ? into : other; }
  // By whole registers: writing one lane and then reading them all would stall the CPU.
  static void tick(Thread& thread) { thread.clock -= thread.lane; }
  static VectorClock only_own_lane(const Thread& thread) {
    return thread.clock | (~thread.lane & kNever);
  }
  static bool any(VectorClock lanes) {
    std::array<uint64_t, 2> halves{};
    std::memcpy(halves.data(), &lanes, sizeof lanes);
    return (halves[0] | halves[1]) != 0;
  }

  Location* add_location(Word word);
  static void restart_history(Location& location, Word word);
  Verdict touch(ThreadId thread, uint32_t block);

  Arena& arena_;
  std::array<Thread, kSearchThreadsMax> threads_{};
  VectorClock sequentially_consistent_{};
  std::vector<Location> locations_;  // Grows only, so that a run constructs nothing.
  uint32_t location_count_ = 0;
  uint32_t first_run_block_ = 0;
  std::vector<BlockUse> block_uses_;
  std::vector<PlainAccess> plain_accesses_;
  Site conflict_;
};

}  // namespace waitlab::sim
