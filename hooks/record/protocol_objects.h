// Remembers, for prepared statements and portals, which marker in the ring introduced them.
// Private to one process, and of fixed size: what does not fit is attributed to no one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "hooks/record/record.h"

namespace waitlab::record {

// An unordered list. Removing an item moves another into its place.
template <typename T, size_t kCapacity>
class FixedList {
 public:
  bool add(const T& item) {
    if (size_ == kCapacity) return false;
    items_[size_++] = item;
    return true;
  }

  template <typename Predicate>
  T* find(Predicate matches) {
    for (size_t i = 0; i < size_; ++i) {
      if (matches(items_[i])) return &items_[i];
    }
    return nullptr;
  }

  template <typename Predicate>
  void remove(Predicate matches) {
    if (T* item = find(matches)) *item = items_[--size_];
  }

  void clear() { size_ = 0; }

 private:
  size_t size_ = 0;
  std::array<T, kCapacity> items_;
};

// A statement is listed from its Parse until its first execution, which owns that Parse.
struct UnexecutedStatement {
  uintptr_t address;
  int64_t parse_position;
};

// A portal is listed from its Bind to the end of the transaction. Nothing shows its address at
// BindComplete, but it keeps the Bind's statement timestamp as its creation time.
struct BoundPortal {
  int64_t created;
  int64_t bind_position;
  int64_t parse_position;  // Or kNoLink, if its statement had already been executed.
  uintptr_t address;       // Known once it has run.
  uintptr_t executor;      // The QueryDesc that its Bind left open, if any.
  int64_t query_id;
  bool executed;
};

inline constexpr size_t kUnexecutedStatementsMax = 256;
inline constexpr size_t kPortalsMax = 64;

using StatementList = FixedList<UnexecutedStatement, kUnexecutedStatementsMax>;
using PortalList = FixedList<BoundPortal, kPortalsMax>;

}  // namespace waitlab::record
