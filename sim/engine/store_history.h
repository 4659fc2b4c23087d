// Each word's stores, in modification order: the one order in which every thread sees them.
//
// That need not be the order in which they ran. Real memory holds the value of the last.
#pragma once

#include <utility>

#include "sim/engine/address_numbers.h"
#include "sim/engine/happens_before.h"

namespace waitlab::sim {

// Words are numbered in the order in which a run first accesses them.
using WordId = uint32_t;
using StoreId = uint32_t;
inline constexpr StoreId kNoStore = UINT32_MAX;

struct Store {
  // What acquiring it synchronises with, and when each thread first wrote or read it.
  [[nodiscard]] ClockId released() const { return clocks; }
  [[nodiscard]] ClockId first_seen() const { return clocks + 1; }

  uint64_t value = 0;
  StepId by;  // No thread, for the value that the word began with.
  StoreId older = kNoStore;
  ClockId clocks = 0;
  bool is_update = false;  // It read the older one, so nothing may come between the two.
};

class StoreHistory {
 public:
  // A word forgets all but its newest `kept_count` stores. REQUIRES: that is at least 2.
  StoreHistory(HappensBefore& order, uint32_t kept_count)
      : order_(order), kept_count_(kept_count) {}

  void reset() {
    ids_.clear();
    words_.clear();
    stores_.clear();
  }

  WordId locate(uintptr_t address) {
    const WordId id = ids_.number_of(address);
    if (id == words_.size()) words_.emplace_back();
    return id;
  }
  [[nodiscard]] WordId word_count() const { return static_cast<WordId>(words_.size()); }
  [[nodiscard]] StoreId store_count() const { return static_cast<StoreId>(stores_.size()); }

  // A store's age is the number of newer ones. kNoStore, if there is none so old.
  [[nodiscard]] StoreId at_age(WordId word, uint32_t age) const {
    StoreId id = words_[word].newest;
    for (; age != 0 && id != kNoStore; --age) id = stores_[id].older;
    return id;
  }
  const Store& operator[](StoreId id) const { return stores_[id]; }

  // Forgets the word's stores, and leaves one that everybody has seen.
  void start_over(WordId id, uint64_t value) {
    Word& word = words_[id];
    word = {word.newest != kNoStore && kept_count_ != UINT32_MAX ? word.newest : add_store(), 1};
    Store& store = stores_[word.newest];
    store = {.value = value, .clocks = store.clocks};
    order_.fill(store.released(), 0);
    order_.fill(store.first_seen(), 0);
  }

  // Puts a store just after the one of that age. Its clocks are the caller's to fill.
  StoreId insert(WordId id, uint32_t age, Store store) {
    const StoreId added = words_[id].count < kept_count_ ? add_store() : take_oldest(id);
    StoreId& link = age == 0 ? words_[id].newest : stores_[at_age(id, age - 1)].older;
    store.older = link;
    store.clocks = stores_[added].clocks;
    stores_[added] = store;
    ++words_[id].count;
    return link = added;
  }

 private:
  struct Word {
    StoreId newest = kNoStore;
    uint32_t count = 0;
  };

  StoreId add_store() {
    stores_.push_back({.clocks = order_.add_clocks(2)});
    return store_count() - 1;
  }
  StoreId take_oldest(WordId id) {
    return std::exchange(stores_[at_age(id, --words_[id].count - 1)].older, kNoStore);
  }

  HappensBefore& order_;
  const uint32_t kept_count_;
  AddressNumbers ids_;
  std::vector<Word> words_;
  std::vector<Store> stores_;
};

}  // namespace waitlab::sim
