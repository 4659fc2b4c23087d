// The same accesses as hooks/record/ring.h makes, under Relacy's random scheduler: four slots, six
// records and one reader that takes one snapshot.
#include <cstdint>
#include <cstdlib>
#include <sstream>

// Last, since it redefines new, delete and the memory orders.
#include <relacy/relacy.hpp>

namespace {

struct RelacyRing : rl::test_suite<RelacyRing, 2> {
  static constexpr uint64_t kCapacity = 4;
  static constexpr uint64_t kFieldCount = 4;

  struct Slot {
    rl::atomic<uint64_t> stamp;
    rl::atomic<uint64_t> fields[kFieldCount];
  };

  void before() {
    head.store(0, rl::mo_relaxed, $);
    for (Slot& slot : slots) {
      slot.stamp.store(0, rl::mo_relaxed, $);
      for (auto& field : slot.fields) field.store(0, rl::mo_relaxed, $);
    }
  }

  void write() {
    for (uint64_t position = 0; position < 6; ++position) {
      Slot& slot = slots[position % kCapacity];
      head.store(position + 1, rl::mo_release, $);
      slot.stamp.store(2 * position + 1, rl::mo_relaxed, $);
      rl::atomic_thread_fence(rl::mo_release, $);
      for (auto& field : slot.fields) field.store(position + 100, rl::mo_relaxed, $);
      slot.stamp.store(2 * position + 2, rl::mo_release, $);
    }
  }

  void read() {
    const uint64_t end = head.load(rl::mo_acquire, $);
    for (uint64_t position = end > kCapacity ? end - kCapacity : 0; position < end; ++position) {
      Slot& slot = slots[position % kCapacity];
      if (slot.stamp.load(rl::mo_acquire, $) != 2 * position + 2) continue;
      bool intact = true;
      for (auto& field : slot.fields) intact &= field.load(rl::mo_relaxed, $) == position + 100;
      rl::atomic_thread_fence(rl::mo_acquire, $);
      RL_ASSERT(slot.stamp.load(rl::mo_relaxed, $) != 2 * position + 2 || intact);
    }
  }

  void thread(unsigned index) { index == 0 ? write() : read(); }

  rl::atomic<uint64_t> head;
  Slot slots[kCapacity];
};

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  std::ostringstream quiet;
  rl::test_params params;
  params.iteration_count = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 0;
  params.search_type = rl::sched_random;
  params.output_stream = &quiet;
  params.progress_stream = &quiet;
  return rl::simulate<RelacyRing>(params) ? 0 : 1;
}
