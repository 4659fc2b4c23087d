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
inline constexpr WordId kNoWord = UINT32_MAX;
inline constexpr StoreId kNoStore = UINT32_MAX;

struct Store {
  uint64_t value = 0;
  StepId by;  // No thread, for the value that the word began with.
  StoreId older = kNoStore;
  ClockId released = HappensBefore::kOrigin;    // What acquiring it synchronises with.
  ClockId first_seen = HappensBefore::kOrigin;  // When each thread first wrote or read it.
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
    if (id == words_.size()) words_[words_.add()] = {};
    return id;
  }
  [[nodiscard]] WordId word_count() const { return words_.size(); }
  [[nodiscard]] StoreId store_count() const { return stores_.size(); }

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
    if (word.newest != kNoStore && kept_count_ != UINT32_MAX) [[unlikely]] {
      return reuse_newest(word, value);
    }
    word = {stores_.add(), 1};
    stores_[word.newest] = {.value = value};
  }

  // Puts a store just after the one of that age. All but its link is the caller's to fill.
  Store& insert(WordId id, uint32_t age) {
    const bool is_new = words_[id].count < kept_count_;
    const StoreId added = is_new ? stores_.add() : take_oldest(id);
    Store& store = stores_[added];
    if (is_new || store.released == HappensBefore::kOrigin) {
      store.released = order_.add_clocks(2);
      store.first_seen = order_.after(store.released);
    }
    StoreId& link = age == 0 ? words_[id].newest : stores_[at_age(id, age - 1)].older;
    store.older = std::exchange(link, added);
    ++words_[id].count;
    return store;
  }

 private:
  struct Word {
    StoreId newest = kNoStore;
    uint32_t count = 0;
  };

  [[gnu::noinline]] void reuse_newest(Word& word, uint64_t value) {
    Store& store = stores_[word.newest];
    store = {.value = value, .released = store.released, .first_seen = store.first_seen};
    order_.fill(store.released, 0);
    order_.fill(store.first_seen, 0);
    word.count = 1;
  }
  [[gnu::noinline]] StoreId take_oldest(WordId id) {
    return std::exchange(stores_[at_age(id, --words_[id].count - 1)].older, kNoStore);
  }

  HappensBefore& order_;
  const uint32_t kept_count_;
  AddressNumbers ids_;
  Pool<Word> words_;
  Pool<Store> stores_;
};

}  // namespace waitlab::sim
