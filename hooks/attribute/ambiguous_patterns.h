// Finds the reference rule's charges that lie in one of its known ambiguous patterns. Such a charge
// may well be right: the point is that the nine reference markers cannot tell.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "hooks/attribute/account.h"

namespace waitlab {

enum class Ambiguity : uint8_t { kA1, kA2, kA3, kA4, kA5, kA6, kA7, kA8, kA9, kA11, kNone };

inline constexpr size_t kAmbiguityCount = static_cast<size_t>(Ambiguity::kNone);

std::string_view ambiguity_name(Ambiguity ambiguity);  // "A7"
// What may have happened instead, in a line.
std::string_view ambiguity_summary(Ambiguity ambiguity);

struct AmbiguousWait {
  const Row* wait = nullptr;
  int64_t account_seq = 0;
  int32_t pid = 0;
  NameId name = 0;  // The wait's. Sorting through the pointer would miss the cache.
  Bucket bucket = Bucket::kStatement;
  Phase phase = Phase::kNone;
  Ambiguity ambiguity = Ambiguity::kNone;
};

// A wait counts in one pattern at most. The trace must outlive this object.
class AmbiguousPatterns {
 public:
  struct Sum {
    uint64_t calls = 0;
    int64_t total_ns = 0;
    int64_t statement_ns = 0;  // The part that the rule charges to statements.
    AmbiguousWait longest;
  };

  explicit AmbiguousPatterns(const Trace& trace);

  [[nodiscard]] const Sum& sum(Ambiguity ambiguity) const {
    return sums_.at(static_cast<size_t>(ambiguity));
  }
  // The ambiguous waits within one row of the reference rule's totals.
  [[nodiscard]] std::span<const AmbiguousWait> waits_of(const Account& account, NameId name) const;

 private:
  std::array<Sum, kAmbiguityCount> sums_;
  std::vector<AmbiguousWait> waits_;  // Sorted for waits_of().
};

}  // namespace waitlab
