// Sorting in linear time for lists that are almost in order, and in n log n for any other.
#pragma once

#include <algorithm>

namespace waitlab {

// An insertion sort that gives up when it has too much to do.
template <typename List, typename Less>
void sort_nearly_sorted(List& list, Less less) {
  size_t moves_left = 4 * list.size();
  for (auto next = list.begin(); next != list.end(); ++next) {
    for (auto item = next; item != list.begin() && less(*item, *(item - 1)); --item) {
      if (moves_left-- == 0) return std::sort(list.begin(), list.end(), less);
      std::iter_swap(item, item - 1);
    }
  }
}

}  // namespace waitlab
