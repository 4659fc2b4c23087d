// Which stores a load may see, under the C++ memory model as far as docs/search.md says.
//
// Real memory always holds a word's newest value. Its last few stores are remembered beside it, as
// in Relacy and loom.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstring>

#include "sim/engine/happens_before.h"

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

// Words are numbered in the order in which a run first accesses them.
using WordId = uint32_t;

class MemoryModel {
 public:
  static constexpr uint32_t kStoresRemembered = 4;

  struct Store {
    uint64_t value;
    StepId by;  // No thread, for the value that the word began with.
  };

  explicit MemoryModel(HappensBefore& order) : order_(order) {}

  // REQUIRES: the order has been reset.
  void reset() {
    ids_.clear();
    ids_.reserve(kWordsExpected);
    words_.clear();
  }

  // It does not touch the word, so that the caller can first see whether a new one is valid.
  WordId locate(const Operation& access) {
    const auto [entry, is_new] = ids_.try_emplace(access.address, words_.size());
    if (is_new) words_.push_back({.clocks = order_.add_clocks(2 * kStoresRemembered)});
    return entry->second;
  }

  // Call it before each access. A write that the model did not see hides everything before it.
  void catch_up(WordId id, const Operation& access) {
    Word& word = words_[id];
    if (word.store_count != 0 && word.stores[word.index_of(0)].value == read_word(access)) return;
    word.store_count = 1;
    word.stores[0] = {.value = read_word(access)};
    order_.fill(word.released(0), 0);
    order_.fill(word.first_seen(0), 0);
  }

  // How many stores back a load may look.
  uint32_t staleness_max(ThreadId thread, WordId id, Order order) {
    if (order == Order::kSeqCst) order_.fence(thread, order);
    const Word& word = words_[id];
    const uint32_t oldest = std::min(word.store_count, kStoresRemembered) - 1;
    uint32_t age = 0;
    // Coherence: a store hides older ones once any access to it happens before this load.
    while (age < oldest && !order_.has_reached_any(thread, word.first_seen(age))) ++age;
    return age;
  }

  Store load(ThreadId thread, WordId id, Order order, uint32_t age) {
    const Word& word = words_[id];
    order_.note_first(word.first_seen(age), thread);
    order_.join(acquires(order) ? order_.now(thread) : order_.acquirable(thread),
                word.released(age));
    return word.stores[word.index_of(age)];
  }

  // Writes real memory too. A read-modify-write continues the release sequence that it read from.
  void store(StepId by, WordId id, const Operation& access, uint64_t value) {
    Word& word = words_[id];
    write_word(access, value);
    ++word.store_count;
    word.stores[word.index_of(0)] = {read_word(access), by};
    const bool is_release = releases(access.order);
    order_.copy(word.released(0), is_release ? order_.now(by.thread) : order_.fenced(by.thread));
    if (access.kind != Operation::Kind::kStore) order_.join(word.released(0), word.released(1));
    order_.fill(word.first_seen(0), HappensBefore::kNever);
    order_.note_first(word.first_seen(0), by.thread);
    if (is_release) order_.tick(by.thread);
    if (access.order == Order::kSeqCst) order_.fence(by.thread, access.order);
  }

 private:
  static constexpr size_t kWordsExpected = 200;

  struct Word {
    [[nodiscard]] uint32_t index_of(uint32_t age) const {
      return (store_count - 1 - age) % kStoresRemembered;
    }
    // What acquiring that store synchronises with, and when each thread first wrote or read it.
    [[nodiscard]] ClockId released(uint32_t age) const { return clocks + 2 * index_of(age); }
    [[nodiscard]] ClockId first_seen(uint32_t age) const { return released(age) + 1; }

    ClockId clocks;
    uint32_t store_count = 0;  // Ever.
    std::array<Store, kStoresRemembered> stores;
  };

  HappensBefore& order_;
  absl::flat_hash_map<uintptr_t, WordId> ids_;
  std::vector<Word> words_;
};

}  // namespace waitlab::sim
