// Finds data races: two accesses to the same bytes that are not ordered, of which one writes and
// one is plain. A peek counts as a plain read.
#pragma once

#include <optional>

#include "sim/engine/memory_model.h"

namespace waitlab::sim {

class RaceDetector {
 public:
  explicit RaceDetector(const HappensBefore& order) : order_(order) {}

  void reset() {
    words_.clear();
    plain_.clear();
  }

  // Each notes the access, and returns where one that races with it was made.
  std::optional<Site> plain_access(ThreadId thread, const Operation& access);
  // Call it after what the access acquires, and before what it releases.
  // REQUIRES: it is told of every word, in the order of their ids.
  std::optional<Site> word_access(ThreadId thread, WordId id, const Operation& access,
                                  bool writes) {
    if (id == words_.size()) add_word(access);
    Word& word = words_[id];
    const Use use = writes ? kWritten : access.kind == Operation::Kind::kPeek ? kPeeked : kRead;
    word.users[use] |= thread_bit(thread);
    uses_[index_of(id, thread)][use] = {order_.epoch(thread), access.site};
    const ThreadSet rivals = use == kRead ? 0 : word.users[writes ? kPeeked : kWritten];
    if ((rivals & ~thread_bit(thread)) == 0 && !word.is_under_plain) return std::nullopt;
    return rival_of_word_access(thread, id, use);
  }

 private:
  enum Use : uint8_t { kRead, kWritten, kPeeked };
  struct Moment {
    Epoch epoch;
    Site site;
  };
  struct Bytes {
    [[nodiscard]] bool overlap(Bytes other) const { return begin < other.end && other.begin < end; }
    bool operator==(const Bytes&) const = default;

    uintptr_t begin;
    uintptr_t end;
  };
  struct Word {
    Bytes bytes;
    bool is_under_plain;
    std::array<ThreadSet, 3> users;  // By Use.
  };
  struct PlainAccess {
    Bytes bytes;
    ThreadId thread;
    bool writes;
    Moment last;
  };

  [[nodiscard]] size_t index_of(WordId id, ThreadId thread) const {
    return size_t{id} * order_.thread_count() + thread;
  }
  void add_word(const Operation& access);
  [[nodiscard]] std::optional<Site> rival_of_word_access(ThreadId thread, WordId id, Use use) const;
  [[nodiscard]] std::optional<Site> unordered_use(ThreadId thread, WordId id, Use use) const;
  [[nodiscard]] std::optional<Site> unordered_plain(ThreadId thread, Bytes bytes,
                                                    bool writes) const;

  const HappensBefore& order_;
  std::vector<Word> words_;
  std::vector<std::array<Moment, 3>>
      uses_;  // Each thread's last of each word; valid for its users.
  std::vector<PlainAccess> plain_;
};

}  // namespace waitlab::sim
