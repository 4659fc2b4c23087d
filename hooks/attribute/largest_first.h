// std::ranges::stable_sort in descending order, which libc++ 14 lacks.
#pragma once

#include <algorithm>
#include <functional>

namespace waitlab {

template <typename List, typename Key>
void sort_largest_first(List& list, Key key) {
  std::stable_sort(list.begin(), list.end(), [&](const auto& a, const auto& b) {
    return std::invoke(key, b) < std::invoke(key, a);
  });
}

}  // namespace waitlab
