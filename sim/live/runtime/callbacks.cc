// What the compiler's instrumentation calls. See instrumentation.h.
#include <algorithm>

#include "sim/live/runtime/accesses.h"
#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/crashes.h"
#include "sim/live/runtime/extension.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/instrumentation.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"

#define WAITLAB_CALLER code_offset(__builtin_return_address(0))

namespace waitlab::sim::live {
namespace {

using Kind = Operation::Kind;

// About a second's worth. Counting blocks, and not time, makes the end of the run repeatable.
constexpr uint32_t kBlocksWithoutStepMax = 50'000'000;

CodeOffset previous_block;
uint32_t block_count;
uint64_t turn_at_last_look;

void check_for_endless_loop() {
  if (std::exchange(turn_at_last_look, turn_count()) != turn_count()) return;
  report_fatal(FindingKind::kHang, "{#%u} loops without touching shared memory", self->thread);
}

// The sanitizer numbers them as C11 does, with consume after relaxed.
Order order_of(int number) {
  constexpr std::array kOrders = {Order::kRelaxed, Order::kAcquire, Order::kAcquire,
                                  Order::kRelease, Order::kAcqRel,  Order::kSeqCst};
  return kOrders[std::min(number & 7, 5)];
}

template <typename Word>
Word compare_exchange(volatile Word* word, Word expected, Word desired, int order,
                      CodeOffset code) {
  return static_cast<Word>(
      change_atomically({address_of(word), sizeof(Word), code}, Kind::kCompareExchange,
                        order_of(order), [&](uint64_t old) {
                          return old == expected ? std::optional<uint64_t>(desired) : std::nullopt;
                        }));
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier): the compilers' names.
#define WAITLAB_ACCESS(name, handler, size, is_volatile)               \
  WAITLAB_EXPORT void __tsan_##name(void* address) {                   \
    handler({address_of(address), size, WAITLAB_CALLER, is_volatile}); \
  }

#define WAITLAB_ACCESSES(size)                                           \
  WAITLAB_ACCESS(read##size, before_load, size, false)                   \
  WAITLAB_ACCESS(write##size, before_store, size, false)                 \
  WAITLAB_ACCESS(unaligned_read##size, before_load, size, false)         \
  WAITLAB_ACCESS(unaligned_write##size, before_store, size, false)       \
  WAITLAB_ACCESS(volatile_read##size, before_load, size, true)           \
  WAITLAB_ACCESS(volatile_write##size, before_store, size, true)         \
  WAITLAB_ACCESS(unaligned_volatile_read##size, before_load, size, true) \
  WAITLAB_ACCESS(unaligned_volatile_write##size, before_store, size, true)

WAITLAB_ACCESSES(1)
WAITLAB_ACCESSES(2)
WAITLAB_ACCESSES(4)
WAITLAB_ACCESSES(8)
WAITLAB_ACCESSES(16)

#define WAITLAB_UPDATE(bits, name, kind, result)                                                \
  WAITLAB_EXPORT uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t* word,     \
                                                             uint##bits##_t value, int order) { \
    return static_cast<uint##bits##_t>(change_atomically(                                       \
        {address_of(word), sizeof value, WAITLAB_CALLER}, Kind::kind, order_of(order),          \
        [&]([[maybe_unused]] uint64_t old) { return std::optional<uint64_t>(result); }));       \
  }

#define WAITLAB_COMPARE_EXCHANGE(bits, strength)                                                  \
  WAITLAB_EXPORT int __tsan_atomic##bits##_compare_exchange_##strength(                           \
      volatile uint##bits##_t* word, uint##bits##_t* expected, uint##bits##_t desired,            \
      int order) {                                                                                \
    const uint##bits##_t old = compare_exchange(word, *expected, desired, order, WAITLAB_CALLER); \
    return std::exchange(*expected, old) == old;                                                  \
  }

#define WAITLAB_ATOMICS(bits)                                                                      \
  WAITLAB_UPDATE(bits, store, kStore, value)                                                       \
  WAITLAB_UPDATE(bits, exchange, kAdd, value)                                                      \
  WAITLAB_UPDATE(bits, fetch_add, kAdd, old + value)                                               \
  WAITLAB_UPDATE(bits, fetch_sub, kAdd, old - value)                                               \
  WAITLAB_UPDATE(bits, fetch_and, kAdd, (old & value))                                             \
  WAITLAB_UPDATE(bits, fetch_or, kAdd, old | value)                                                \
  WAITLAB_UPDATE(bits, fetch_xor, kAdd, old ^ value)                                               \
  WAITLAB_UPDATE(bits, fetch_nand, kAdd, ~(old & value))                                           \
  WAITLAB_COMPARE_EXCHANGE(bits, strong)                                                           \
  WAITLAB_COMPARE_EXCHANGE(bits, weak)                                                             \
  WAITLAB_EXPORT uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                        \
      volatile uint##bits##_t* word, uint##bits##_t expected, uint##bits##_t desired, int order) { \
    return compare_exchange(word, expected, desired, order, WAITLAB_CALLER);                       \
  }                                                                                                \
  WAITLAB_EXPORT uint##bits##_t __tsan_atomic##bits##_load(volatile uint##bits##_t* word,          \
                                                           int order) {                            \
    return static_cast<uint##bits##_t>(                                                            \
        load_atomically({address_of(word), sizeof *word, WAITLAB_CALLER}, order_of(order)));       \
  }

WAITLAB_ATOMICS(8)
WAITLAB_ATOMICS(16)
WAITLAB_ATOMICS(32)
WAITLAB_ATOMICS(64)

WAITLAB_EXPORT void __tsan_atomic_thread_fence(int order) {
  barrier(order_of(order), WAITLAB_CALLER);
}
WAITLAB_EXPORT void __tsan_atomic_signal_fence(int /*order*/) {}

WAITLAB_EXPORT void __tsan_read_range(void* address, size_t size) {
  before_load({address_of(address), size, WAITLAB_CALLER});
}
WAITLAB_EXPORT void __tsan_write_range(void* address, size_t size) {
  before_store({address_of(address), size, WAITLAB_CALLER});
}
WAITLAB_ACCESS(vptr_read, before_load, sizeof(void*), false)
WAITLAB_ACCESS(vptr_update, before_store, sizeof(void*), false)

// Newer compilers call these. For older ones, calls.cc sends the C library's functions here.
WAITLAB_EXPORT void* __tsan_memmove(void* to, const void* from, size_t size) {
  copy_bytes(to, from, size, WAITLAB_CALLER);
  return to;
}
WAITLAB_ALIAS(__tsan_memcpy, __tsan_memmove);
WAITLAB_EXPORT void* __tsan_memset(void* to, int value, size_t size) {
  set_bytes(to, value, size, WAITLAB_CALLER);
  return to;
}

WAITLAB_EXPORT void __tsan_init() {
  enter_runtime();
  adopt_extension();
}

WAITLAB_EXPORT void __tsan_func_entry(void* caller) {
  if (code_offset(caller) == 0) {
    enter_runtime();
    leave_extension();
  }
  check_stack_depth();
}
WAITLAB_EXPORT void __tsan_func_exit() { settle_accesses(); }

WAITLAB_EXPORT void __sanitizer_cov_trace_pc() {
  const CodeOffset block = WAITLAB_CALLER;
  CodeCoverage& coverage = channel->coverage;
  if (!std::exchange(coverage.is_reached[block], true)) ++coverage.reached_count;
  const uint32_t hash = block * 0x9E3779B1U >> 16;
  uint8_t& count = coverage.edge_counts[(hash ^ previous_block) % CodeCoverage::kEdgeCount];
  if (count != UINT8_MAX) ++count;
  previous_block = hash >> 1;
  if (++block_count % kBlocksWithoutStepMax == 0) check_for_endless_loop();
}
// NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier)

}  // namespace waitlab::sim::live

using waitlab::sim::Order;
using waitlab::sim::live::code_offset;

void waitlab_live_read_barrier() { waitlab::sim::live::barrier(Order::kAcquire, WAITLAB_CALLER); }
void waitlab_live_write_barrier() { waitlab::sim::live::barrier(Order::kRelease, WAITLAB_CALLER); }
void waitlab_live_memory_barrier() { waitlab::sim::live::barrier(Order::kSeqCst, WAITLAB_CALLER); }
