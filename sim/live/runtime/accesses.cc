#include "sim/live/runtime/accesses.h"

#include <bit>

#include "sim/engine/memory_model.h"
#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/private_blocks.h"
#include "sim/live/runtime/races.h"
#include "sim/live/runtime/segments.h"
#include "sim/live/runtime/shared_blocks.h"
#include "sim/live/runtime/signals.h"
#include "sim/live/runtime/spin_detector.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"
#include "sim/live/runtime/wait_hooks.h"
#include "sim/live/runtime/weak_memory.h"

namespace waitlab::sim::live {
namespace {

using Kind = Operation::Kind;

// An access up to this size is followed word by word. A larger one is made in a few large parts.
constexpr size_t kFollowedBytesMax = 256;
constexpr size_t kLargeParts = 8;

using Bytes = std::array<char, kFollowedBytesMax>;

// What the extension was about to do when the runtime last returned to it.
struct Unsettled {
  enum class What : uint8_t { kNothing, kStaleLoad, kStore };

  What what = What::kNothing;
  Access access{};
  StepId step;
  Bytes before{};  // What memory really held.
  Bytes shown{};   // To a stale load.
};

Unsettled unsettled;
uintptr_t last_loaded_address;
SpinDetector spin_detector;

char* bytes_at(uintptr_t address) { return reinterpret_cast<char*>(address); }

template <typename Visit>
void for_each_word(const Access& access, Kind kind, Visit visit) {
  for (size_t done = 0; done < access.size;) {
    const uintptr_t address = access.address + done;
    const size_t alignment = size_t{1} << std::countr_zero(address | 8);
    const auto size =
        static_cast<uint32_t>(std::min(alignment, std::bit_floor(access.size - done)));
    visit(Operation{.kind = kind, .size = size, .address = address}, done);
    done += size;
  }
}

void account_for_access(StepKind kind, const Operation& word, CodeOffset code, Loaded seen) {
  if (!channel->request.options.keeps_steps) return;
  account_for(kind,
              {.value = seen.value,
               .code = code,
               .offset = static_cast<uint32_t>(word.address - kArenaBegin),
               .size = word.size,
               .read_from = seen.from,
               .newest = word.size <= 8 ? read_word(word) : 0,
               .is_stale = seen.is_stale},
              name_of_shared(word.address).data());
}

// The memory may have been freed while this process was stopped.
void step_to(const Operation& access, CodeOffset code) {
  if (self->pending_signals != 0 && !is_in_wait_hook()) deliver_signals();
  settle_accesses();
  publish_own_stores();
  step(access, code);
  check_bounds(access.address, access.size, access.kind != Kind::kLoad, code);
}

uint64_t load_in_step(const Operation& word, CodeOffset code) {
  if (spin_detector.is_spinning(code, word.address)) {
    publish_own_stores();
    yield();
    // A store does not stay unseen for ever.
    publish_all_stores();
  }
  step_to(word, code);
  const Loaded loaded = load_word(word, /*may_be_stale=*/true);
  account_for_access(StepKind::kLoad, word, code, loaded);
  last_loaded_address = word.address;
  return loaded.value;
}

void load_words(const Access& load, char* into) {
  for_each_word(load, Kind::kLoad, [&](const Operation& word, size_t offset) {
    const uint64_t value = load_in_step(word, load.code);
    std::memcpy(into + offset, &value, word.size);
  });
}

void step_over_large(const Access& access, Kind kind) {
  const Operation whole = {kind, Order::kRelaxed, static_cast<uint32_t>(access.size),
                           access.address};
  spin_detector = {};
  step_to(whole, access.code);
  publish_all_stores();
  account_for_access(kind == Kind::kLoad ? StepKind::kLoad : StepKind::kStore, whole, access.code,
                     {});
}

void begin_store(const Access& store) {
  if (self->pending_signals != 0 && !is_in_wait_hook()) deliver_signals();
  settle_accesses();
  intend_store({store.address, store.size, store.code, store.is_volatile,
                std::exchange(last_loaded_address, 0) == store.address});
  spin_detector = {};
  publish_own_stores();
  step({Kind::kStore, Order::kRelaxed, static_cast<uint32_t>(store.size), store.address},
       store.code);
  check_bounds(store.address, store.size, /*is_write=*/true, store.code);
  for_each_word(store, Kind::kStore, [](const Operation& word, size_t) { prepare_store(word); });
  unsettled.what = Unsettled::What::kStore;
  unsettled.access = store;
  unsettled.step = scheduler().current_step();
  std::memcpy(unsettled.before.data(), bytes_at(store.address), store.size);
}

void store_words(const Access& store, const char* from) {
  for_each_word(store, Kind::kStore, [&](const Operation& word, size_t offset) {
    begin_store({word.address, word.size, store.code});
    std::memcpy(bytes_at(word.address), from + offset, word.size);
    settle_accesses();
  });
}

bool holds(const Access& access, const Bytes& bytes) {
  return std::memcmp(bytes_at(access.address), bytes.data(), access.size) == 0;
}

// Calls `act` with the offset and size of each part, after a step for that part.
template <typename Act>
void in_large_parts(uintptr_t to, uintptr_t from, size_t size, CodeOffset code, Act act) {
  const size_t part_size = (size / kLargeParts + 63) / 64 * 64;
  for (size_t done = 0; done < size; done += part_size) {
    const size_t part = std::min(part_size, size - done);
    if (is_in_arena(from)) step_over_large({from + done, part, code}, Kind::kLoad);
    if (is_in_arena(to)) step_over_large({to + done, part, code}, Kind::kStore);
    act(done, part);
  }
}

}  // namespace

void check_bounds(uintptr_t address, size_t size, bool is_write, CodeOffset code) {
  if (!is_in_arena(address)) return check_private_access(address, size, is_write, code);
  check_shared_access(address, size, is_write, code);
  check_segment_access(address, size, is_write, code);
}

void settle_accesses() {
  const Access& access = unsettled.access;
  switch (std::exchange(unsettled.what, Unsettled::What::kNothing)) {
    case Unsettled::What::kNothing: return;
    case Unsettled::What::kStaleLoad:
      // If it holds something else, code that we do not see has stored that.
      if (holds(access, unsettled.shown)) {
        std::memcpy(bytes_at(access.address), unsettled.before.data(), access.size);
      }
      return;
    case Unsettled::What::kStore:
      for_each_word(access, Kind::kStore, [&](const Operation& word, size_t) {
        commit_store(word, unsettled.step);
        account_for_access(StepKind::kStore, word, access.code, {.value = read_word(word)});
      });
      return complete_store();
  }
}

void leave_extension() {
  settle_accesses();
  note_crossing();
  last_loaded_address = 0;
  spin_detector = {};
}

void before_load(const Access& load) {
  if (!is_in_arena(load.address)) {
    // For a copy of a structure, gcc announces the store, then the load, and only then copies.
    const bool may_be_copying =
        unsettled.what == Unsettled::What::kStore && holds(unsettled.access, unsettled.before);
    if (!may_be_copying) settle_accesses();
    return check_private_access(load.address, load.size, /*is_write=*/false, load.code);
  }
  if (unsettled.what == Unsettled::What::kStore && load.size > 8) publish_all_stores();
  settle_accesses();
  if (load.size > kFollowedBytesMax) return step_over_large(load, Kind::kLoad);
  Bytes loaded;
  load_words(load, loaded.data());
  if (holds(load, loaded)) return;
  unsettled.what = Unsettled::What::kStaleLoad;
  unsettled.access = load;
  std::memcpy(unsettled.before.data(), bytes_at(load.address), load.size);
  std::memcpy(unsettled.shown.data(), loaded.data(), load.size);
  std::memcpy(bytes_at(load.address), loaded.data(), load.size);
}

void before_store(const Access& store) {
  settle_accesses();
  if (!is_in_arena(store.address)) {
    return check_private_access(store.address, store.size, /*is_write=*/true, store.code);
  }
  store.size > kFollowedBytesMax ? step_over_large(store, Kind::kStore) : begin_store(store);
}

void barrier(Order order, CodeOffset code) {
  settle_accesses();
  publish_own_stores();
  step({.kind = Kind::kFence, .order = order}, code);
  fence(order);
  const StepKind kind = order == Order::kAcquire   ? StepKind::kReadBarrier
                        : order == Order::kRelease ? StepKind::kWriteBarrier
                                                   : StepKind::kFullBarrier;
  account_for(kind, {.code = code});
}

void copy_bytes(void* to, const void* from, size_t size, CodeOffset code) {
  const Access source = {address_of(from), size, code};
  const Access target = {address_of(to), size, code};
  settle_accesses();
  if (size == 0) return;
  check_bounds(source.address, size, /*is_write=*/false, code);
  check_bounds(target.address, size, /*is_write=*/true, code);
  if (!is_in_arena(source.address) && !is_in_arena(target.address)) {
    std::memmove(to, from, size);
  } else if (size <= kFollowedBytesMax) {
    Bytes bytes;
    is_in_arena(source.address) ? load_words(source, bytes.data())
                                : void(std::memcpy(bytes.data(), from, size));
    is_in_arena(target.address) ? store_words(target, bytes.data())
                                : void(std::memcpy(to, bytes.data(), size));
  } else if (target.address - source.address < size) {
    // Copying forwards in parts would overwrite the source.
    step_over_large(target, Kind::kStore);
    std::memmove(to, from, size);
  } else {
    in_large_parts(target.address, source.address, size, code, [&](size_t offset, size_t part) {
      std::memmove(bytes_at(target.address + offset), bytes_at(source.address + offset), part);
    });
  }
}

void set_bytes(void* to, int value, size_t size, CodeOffset code) {
  const Access target = {address_of(to), size, code};
  settle_accesses();
  if (size == 0) return;
  check_bounds(target.address, size, /*is_write=*/true, code);
  if (!is_in_arena(target.address)) {
    std::memset(to, value, size);
  } else if (size <= kFollowedBytesMax) {
    Bytes bytes;
    bytes.fill(static_cast<char>(value));
    store_words(target, bytes.data());
  } else {
    in_large_parts(target.address, 0, size, code, [&](size_t offset, size_t part) {
      std::memset(bytes_at(target.address + offset), value, part);
    });
  }
}

uint64_t load_atomically(const Access& load, Order order) {
  const Operation word = {Kind::kLoad, order, static_cast<uint32_t>(load.size), load.address};
  settle_accesses();
  if (is_in_arena(load.address)) return load_in_step(word, load.code);
  check_private_access(load.address, load.size, /*is_write=*/false, load.code);
  return read_word(word);
}

uint64_t change_atomically(const Access& access, Kind kind, Order order, WordChange change) {
  const Operation word = {kind, order, static_cast<uint32_t>(access.size), access.address};
  const bool is_shared = is_in_arena(access.address);
  settle_accesses();
  if (is_shared && spin_detector.is_spinning(access.code, access.address)) {
    publish_own_stores();
    yield();
  }
  is_shared ? step_to(word, access.code) : check_bounds(word.address, word.size, true, access.code);
  const uint64_t old = read_word(word);
  if (is_shared && kind != Kind::kStore) load_word(word, /*may_be_stale=*/false);
  const std::optional<uint64_t> changed = change(old);
  if (changed && is_shared) prepare_store(word);
  if (changed) write_word(word, *changed);
  if (!is_shared) return old;
  if (changed) commit_store(word, scheduler().current_step());
  if (read_word(word) != old) spin_detector = {};
  account_for_access(kind == Kind::kStore ? StepKind::kStore : StepKind::kUpdate, word, access.code,
                     {.value = read_word(word)});
  return old;
}

}  // namespace waitlab::sim::live
