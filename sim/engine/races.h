// Finds data races: two accesses to the same bytes that are not ordered, of which one writes and
// one is plain. A peek counts as a plain read.
#pragma once

#include <array>

#include "sim/engine/memory_model.h"

namespace waitlab::sim {

class RaceDetector {
 public:
  explicit RaceDetector(const HappensBefore& order) : order_(order) {}

  void reset() {
    words_.clear();
    moments_.clear();
    plain_.clear();
  }

  // REQUIRES: it is told of every word, in the order of their ids.
  void add_word(const Operation& access) {
    const Bytes bytes = {access.address, access.address + access.size};
    words_[words_.add()] = {bytes, {kNone, kNone, kNone}, !plain_.empty() && is_under_plain(bytes)};
  }

  // These two note the access, and return where one that races with it was made, or null.
  const Site* plain_access(ThreadId thread, const Operation& access);
  // Call it after what the access acquires, and before what it releases.
  const Site* word_access(ThreadId thread, WordId id, const Operation& access, bool writes) {
    Word& word = words_[id];
    const Use use = writes ? kWritten : access.kind == Operation::Kind::kPeek ? kPeeked : kRead;
    Moment& own = moment_of(thread, word.moments[use]);
    own.epoch = order_.epoch(thread);
    own.site = access.site;
    const MomentId rival = use == kRead ? kNone : word.moments[writes ? kPeeked : kWritten];
    const bool is_alone =
        rival == kNone || (moments_[rival].thread == thread && moments_[rival].next == kNone);
    return is_alone && !word.is_under_plain ? nullptr : rival_of_word_access(thread, id, use);
  }

 private:
  enum Use : uint8_t { kRead, kWritten, kPeeked };
  using MomentId = uint32_t;
  static constexpr MomentId kNone = UINT32_MAX;

  // A thread's last access of one kind.
  struct Moment {
    ThreadId thread;
    Epoch epoch;
    Site site;
    MomentId next = kNone;  // Another thread's, to the same word.
  };
  struct Bytes {
    [[nodiscard]] bool overlap(Bytes other) const { return begin < other.end && other.begin < end; }
    bool operator==(const Bytes&) const = default;

    uintptr_t begin;
    uintptr_t end;
  };
  struct Word {
    Bytes bytes;
    std::array<MomentId, 3> moments;  // By Use, the first of a list.
    bool is_under_plain;
  };
  struct PlainAccess {
    Bytes bytes;
    bool writes;
    Moment last;
  };

  Moment& moment_of(ThreadId thread, MomentId& list) {
    for (MomentId id = list; id != kNone; id = moments_[id].next) {
      if (moments_[id].thread == thread) return moments_[id];
    }
    const MomentId added = moments_.add();
    moments_[added].thread = thread;
    moments_[added].next = std::exchange(list, added);
    return moments_[added];
  }
  [[nodiscard]] bool is_under_plain(Bytes bytes) const;
  [[nodiscard]] const Site* rival_of_word_access(ThreadId thread, WordId id, Use use) const;
  [[nodiscard]] const Site* unordered_use(ThreadId thread, WordId id, Use use) const;
  [[nodiscard]] const Site* unordered_plain(ThreadId thread, Bytes bytes, bool writes) const;

  const HappensBefore& order_;
  Pool<Word> words_;
  Pool<Moment> moments_;
  std::vector<PlainAccess> plain_;
};

}  // namespace waitlab::sim
