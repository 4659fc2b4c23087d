// Which stores a load may see, and where a store may go among a word's others, by coherence and
// happens-before. With SeqCstOrder, this is RC11 (Lahav and others, PLDI 2017).
#pragma once

#include "sim/engine/store_history.h"

namespace waitlab::sim {

// The word that an operation names, in real memory.
inline uint64_t read_word(const Operation& of) {
  const auto* address = reinterpret_cast<const void*>(of.address);
  uint64_t value = 0;
  if (of.size == 8) return *static_cast<const uint64_t*>(address);
  if (of.size == 4) return *static_cast<const uint32_t*>(address);
  std::memcpy(&value, address, of.size);
  return value;
}

inline void write_word(const Operation& of, uint64_t value) {
  auto* const address = reinterpret_cast<void*>(of.address);
  if (of.size == 8) return void(*static_cast<uint64_t*>(address) = value);
  if (of.size == 4) return void(*static_cast<uint32_t*>(address) = static_cast<uint32_t>(value));
  std::memcpy(address, &value, of.size);
}

constexpr uint64_t truncate(uint64_t value, uint32_t size) {
  return value & UINT64_MAX >> (64 - 8 * size);
}

class MemoryModel {
 public:
  explicit MemoryModel(HappensBefore& order, uint32_t kept_store_count = UINT32_MAX)
      : stores(order, kept_store_count), order_(order) {}

  // Call it before each access. A write that the model did not see hides everything before it.
  void catch_up(WordId word, const Operation& access) {
    const StoreId newest = stores.at_age(word, 0);
    if (newest != kNoStore && stores[newest].value == read_word(access)) return;
    stores.start_over(word, read_word(access));
  }

  // The age of the oldest store that the thread may read, or put a store after.
  [[nodiscard]] uint32_t staleness_max(ThreadId thread, WordId word) const {
    uint32_t age = 0;
    // Coherence: a store hides older ones once any access to it happens before this one.
    for (const Store* store = &stores[stores.at_age(word, 0)];
         store->older != kNoStore && store->by.thread != thread &&
         !order_.has_reached_any(thread, store->first_seen);
         store = &stores[store->older]) {
      ++age;
    }
    return age;
  }

  [[nodiscard]] bool has_room_after(WordId word, uint32_t age) const {
    return age == 0 || !stores[stores.at_age(word, age - 1)].is_update;
  }

  void load(ThreadId thread, const Store& store, Order order) {
    order_.note_first(store.first_seen, thread);
    order_.join(acquires(order) ? order_.now(thread) : order_.acquirable(thread), store.released);
  }

  // A read-modify-write continues the release sequence that it read from; since C++20, nothing else
  // does. REQUIRES: has_room_after(word, age).
  void store(StepId by, WordId word, const Operation& access, uint64_t value, uint32_t age) {
    const bool is_update = access.kind != Operation::Kind::kStore;
    const bool is_release = releases(access.order);
    Store& store = stores.insert(word, age);
    store.value = truncate(value, access.size);
    store.by = by;
    store.is_update = is_update;
    order_.copy(store.released, is_release ? order_.now(by.thread) : order_.fenced(by.thread));
    if (is_update) order_.join(store.released, stores[store.older].released);
    order_.start_firsts(store.first_seen, by.thread);
    if (is_release) order_.tick(by.thread);
    if (age == 0) write_word(access, value);
  }

  StoreHistory stores;

 private:
  HappensBefore& order_;
};

}  // namespace waitlab::sim
