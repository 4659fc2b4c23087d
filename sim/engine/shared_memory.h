// The memory and the locks that a run's fibers share. It carries operations out, under the memory
// model, and notes the first thing that is wrong with one. Who runs when is not its business.
#pragma once

#include <optional>

#include "sim/engine/arena.h"
#include "sim/engine/races.h"
#include "sim/engine/seq_cst_order.h"

namespace waitlab::sim {

struct Hazard {
  enum class Kind : uint8_t { kRace, kBadAccess, kStuck };

  Kind kind;
  ThreadId thread;
  std::string detail;
};

class SharedMemory {
 public:
  static constexpr uint32_t kLockCount = 32;

  void reset(uint32_t thread_count);
  // The first of each kind.
  [[nodiscard]] const std::vector<Hazard>& hazards() const { return hazards_; }
  void report(Hazard hazard);

  // An empty result, kNoWord or false means that the operation is invalid and the run cannot go on.

  // For any access to a word. What follows then carries it out.
  WordId locate(ThreadId thread, const Operation& access) {
    const WordId word = model.stores.locate(access.address);
    if (word == words_.size() && !add_word(thread, access)) return kNoWord;
    if (!use_block(thread, words_[word].block, access.site)) return kNoWord;
    has_mixed_sizes_ |= words_[word].size != access.size;
    model.catch_up(word, access);
    seq_cst.expect(std::max(access.order, access.order_on_failure));
    return word;
  }
  // Whether the access may read the store of that age, or write just after it, or both.
  bool allows(ThreadId thread, WordId word, const Operation& access, uint32_t age, bool writes);
  const Store& load(ThreadId thread, WordId word, Order load_order, uint32_t age) {
    const StoreId id = model.stores.at_age(word, age);
    model.load(thread, model.stores[id], load_order);
    if (seq_cst.is_active()) seq_cst.add(thread, {word, id, load_order, false});
    return model.stores[id];
  }
  void store(StepId by, WordId word, const Operation& access, uint64_t value, uint32_t age) {
    look_for_race(by.thread, word, access, /*writes=*/true);
    if (seq_cst.is_active()) {
      seq_cst.add(by.thread, {word, model.stores.store_count(), access.order, true});
    }
    model.store(by, word, access, value, age);
  }
  void fence(ThreadId thread, Order fence_order);
  void look_for_race(ThreadId thread, WordId word, const Operation& access, bool writes) {
    if (const Site* rival = races_.word_access(thread, word, access, writes)) [[unlikely]] {
      report_race(thread, access.site, *rival);
    }
  }
  // Whether any two words overlap. The model takes them to have nothing to do with each other.
  [[nodiscard]] bool has_overlapping_words() const;
  bool access_plainly(ThreadId thread, const Operation& access);

  // With kNoThread, everybody may use the block. Returns null past Arena::kBytesMax.
  void* allocate(ThreadId thread, size_t size, Site site);
  bool deallocate(ThreadId thread, const Operation& free);

  // Whether the lock was free.
  std::optional<bool> try_lock(ThreadId thread, const Operation& lock);
  bool unlock(ThreadId thread, const Operation& unlock);
  [[nodiscard]] bool is_held(uint32_t lock) const { return locks_[lock].holders != 0; }

  [[nodiscard]] bool is_free_for(const Operation& lock) const {
    if (lock.address >= kLockCount) return true;  // The attempt is made, and refused.
    const Lock& state = locks_[lock.address];
    return state.holders == 0 || !(state.is_exclusive || lock.kind == Operation::Kind::kLock);
  }
  [[nodiscard]] const Arena& arena() const { return arena_; }

  HappensBefore order;
  MemoryModel model{order};
  SeqCstOrder seq_cst{order, model.stores};

 private:
  struct Lock {
    ThreadSet holders = 0;
    bool is_exclusive = false;
    // What its writers released, and next to it what its readers did, since readers do not
    // synchronise with each other. 0 until it is used.
    ClockId clocks = 0;
  };

  struct Word {
    uintptr_t address;
    uint32_t size;
    Arena::BlockId block;
  };

  bool add_word(ThreadId thread, const Operation& access);
  bool use_block(ThreadId thread, Arena::BlockId id, const Site& site) {
    const Arena::Block& block = arena_[id];
    return block.allocator == kNoThread || use_block_of_run(thread, block, site);
  }
  bool use_block_of_run(ThreadId thread, const Arena::Block& block, const Site& site);
  void report_race(ThreadId thread, Site site, Site rival);
  bool refuse(ThreadId thread, const char* what, Site site);
  bool refuse_freed(ThreadId thread, Site site, Site freed_at);

  Arena arena_;
  RaceDetector races_{order};
  Pool<Word> words_;
  bool has_mixed_sizes_ = false;
  std::array<Lock, kLockCount> locks_{};
  uint32_t used_locks_ = 0;  // A bit each.
  std::vector<Hazard> hazards_;
};

}  // namespace waitlab::sim
