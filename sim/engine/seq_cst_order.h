// What seq_cst adds to acquire and release: RC11's partial order `psc` on seq_cst accesses and
// fences, which must have no cycle. The relations here have that paper's names.
//
// An access to a word's newest store has no edge that leads back in time, so only a stale one has
// to be asked about. A run with nothing seq_cst in it keeps no log, and pays nothing.
#pragma once

#include <span>

#include "sim/engine/store_history.h"

namespace waitlab::sim {

class SeqCstOrder {
 public:
  // A read-modify-write is a read and then a write.
  struct Access {
    WordId word;
    StoreId store;  // That it reads or writes. A write that is only asked about goes after this.
    Order order;
    bool writes;
  };

  SeqCstOrder(HappensBefore& order, const StoreHistory& stores) : order_(order), stores_(stores) {}

  void reset() { is_active_ = false; }
  [[nodiscard]] bool is_active() const { return is_active_; }
  // Call it before any operation.
  void expect(Order order) {
    if (order == Order::kSeqCst && !is_active_) [[unlikely]] {
      activate();
    }
  }

  // Call these after what the operation acquires, and before what it releases.
  void add(ThreadId thread, const Access& access);
  void add_fence(ThreadId thread, Order order);  // Or a lock's operation, as acq_rel.

  // Whether the thread may make these accesses, which are to one word, next.
  bool allows(ThreadId thread, std::span<const Access> accesses);

 private:
  struct Event {
    [[nodiscard]] bool is_fence() const { return word == kNoWord; }

    ThreadId thread;
    Epoch epoch;
    ClockId clock;
    WordId word = kNoWord;
    StoreId store = kNoStore;
    bool writes = false;
    bool is_seq_cst = false;
    uint32_t rank = 0;  // Its place in `eco`, while a question is being answered.
  };
  using EventSet = std::vector<bool>;  // By index in the log.

  void activate();
  void rank_accesses();
  [[nodiscard]] bool reaches_itself(size_t start) const;
  [[nodiscard]] EventSet after_psc(const EventSet& from) const;
  [[nodiscard]] EventSet after_hb(const EventSet& from, bool on_one_word) const;
  [[nodiscard]] EventSet after_po(const EventSet& from, bool on_another_word) const;
  [[nodiscard]] EventSet after_eco(const EventSet& from) const;

  HappensBefore& order_;
  const StoreHistory& stores_;
  bool is_active_ = false;
  size_t earlier_count_ = 0;  // Events from before the log began. Nothing is known to precede them.
  ClockId scratch_ = 0;
  std::vector<Event> log_;  // In the order of running, which hb never contradicts.
};

}  // namespace waitlab::sim
