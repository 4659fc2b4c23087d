// The memory and the locks that a run's fibers share. It carries operations out, under the memory
// model, and notes the first thing that is wrong with one. Who runs when is not its business.
#pragma once

#include "sim/engine/arena.h"
#include "sim/engine/races.h"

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

  // An empty result, or false, means that the operation is invalid and the run cannot go on.

  // For any access to a word. The model then carries it out.
  std::optional<WordId> locate(ThreadId thread, const Operation& access) {
    const WordId word = model.locate(access);
    if (word == blocks_of_words_.size() && !add_word(thread, access)) return std::nullopt;
    if (!use_block(thread, blocks_of_words_[word], access.site)) return std::nullopt;
    model.catch_up(word, access);
    return word;
  }
  void look_for_race(ThreadId thread, WordId word, const Operation& access, bool writes) {
    if (const auto rival = races_.word_access(thread, word, access, writes)) [[unlikely]] {
      report_race(thread, access.site, *rival);
    }
  }
  bool access_plainly(ThreadId thread, const Operation& access);

  // With kNoThread, everybody may use the block. Returns null past Arena::kBytesMax.
  void* allocate(ThreadId thread, size_t size, Site site);
  bool deallocate(ThreadId thread, const Operation& free);

  // Whether the lock was free.
  std::optional<bool> try_lock(ThreadId thread, const Operation& lock);
  bool unlock(ThreadId thread, const Operation& unlock);
  [[nodiscard]] bool is_held(uint32_t lock) const { return locks_[lock].holders != 0; }

  HappensBefore order;
  MemoryModel model{order};

 private:
  struct Lock {
    ThreadSet holders = 0;
    bool is_exclusive = false;
    // What its writers released, and next to it what its readers did, since readers do not
    // synchronise with each other. 0 until it is used.
    ClockId clocks = 0;
  };

  bool add_word(ThreadId thread, const Operation& access);
  bool use_block(ThreadId thread, Arena::BlockId id, Site site) {
    const Arena::Block& block = arena_[id];
    return block.allocator == kNoThread || use_block_of_run(thread, block, site);
  }
  bool use_block_of_run(ThreadId thread, const Arena::Block& block, Site site);
  void report_race(ThreadId thread, Site site, Site rival);
  bool refuse(ThreadId thread, const char* what, Site site);

  Arena arena_;
  RaceDetector races_{order};
  std::vector<Arena::BlockId> blocks_of_words_;
  std::array<Lock, kLockCount> locks_{};
  std::vector<Hazard> hazards_;
};

}  // namespace waitlab::sim
