// Waits that are summed while a rule has yet to decide, or to finish, their account.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hooks/attribute/account.h"
#include "hooks/attribute/ambiguity.h"

namespace waitlab {

struct WaitPlace {
  int64_t seq = 0;
  int32_t pid = 0;

  [[nodiscard]] bool precedes(const WaitPlace& other) const {
    return pid != other.pid ? pid < other.pid : seq < other.seq;
  }
};

// The longest of some waits, and of equally long ones the first.
struct LongestWait {
  int64_t duration_ns = -1;
  WaitPlace place;

  [[nodiscard]] bool yields_to(const LongestWait& other) const {
    return other.duration_ns > duration_ns ||
           (other.duration_ns == duration_ns && other.place.precedes(place));
  }
};

// Some waits that agree in phase, event and ambiguity.
struct Tally {
  static Tally of(int32_t pid, const Row& wait, Phase phase,
                  Ambiguity ambiguity = Ambiguity::kNone) {
    return {wait.seq, wait.value, {wait.value, {wait.seq, pid}}, 1, wait.name, phase, ambiguity};
  }

  int64_t first_seq = 0;
  int64_t total_ns = 0;
  LongestWait longest;
  uint64_t calls = 0;
  NameId name = 0;
  Phase phase = Phase::kNone;
  Ambiguity ambiguity = Ambiguity::kNone;
};

// With kEachWait no two waits are ever summed, so `longest` names every one of them.
enum class Grain : uint8_t { kSums, kEachWait };

// With Grain::kSums, its size follows the number of distinct events, however many waits it takes.
class Tallies {
 public:
  explicit Tallies(Grain grain) : grain_(grain) {}

  void add(const Tally& tally) {
    list_.push_back(tally);
    if (list_.size() >= size_for_summing_) sum();
  }
  // Leaves `other` empty.
  void absorb(Tallies& other);
  void clear();

  [[nodiscard]] bool empty() const { return list_.empty(); }
  // For changing them in place.
  std::span<Tally> list() { return list_; }
  // With Grain::kSums, one for each phase, name and ambiguity, in that order.
  std::span<const Tally> sum();

 private:
  static constexpr size_t kFirstSizeForSumming = 16;

  std::vector<Tally> list_;
  size_t size_for_summing_ = kFirstSizeForSumming;
  Grain grain_;
};

}  // namespace waitlab
