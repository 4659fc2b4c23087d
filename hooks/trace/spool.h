// An external merge sort: takes any number of items in any order, and gives them back in order of
// pid and key, in little memory.
//
// Items wait in one lane for each pid, which already sorts them if they came as a poller writes
// them. When the lanes are full they become one packed run, and reading merges the runs.
#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <vector>

#include "hooks/trace/nearly_sorted.h"
#include "hooks/trace/packed_run.h"

namespace waitlab {

struct SpoolOptions {
  size_t first_run_items = 4096;
  size_t packed_memory_bytes_max = size_t{4} << 20;  // The rest goes to a temporary file.
};

inline constexpr SpoolOptions kSpoolInMemory = {.packed_memory_bytes_max =
                                                    std::numeric_limits<size_t>::max()};

// An item is kFieldCount integers. The first is its pid, and items sort as those arrays do.
template <size_t kFieldCount>
class Spool {
 public:
  using Item = std::array<int64_t, kFieldCount>;

  explicit Spool(const SpoolOptions& options)
      : first_run_items_(options.first_run_items), file_(options.packed_memory_bytes_max) {}

  // Inlined, so that an item goes from registers to its lane.
  [[gnu::always_inline]] void add(const Item& item) {
    if (lane_ == nullptr || lane_->front()[0] != item[0]) choose_lane(item[0]);
    lane_->push_back(item);
    // Each run takes a block of memory when it is read. With runs that grow so, the lanes and the
    // blocks both need memory in proportion to the square root of the number of items.
    if (++waiting_count_ >= first_run_items_ * (1 + runs_.size() / 16)) write_run();
  }

  void flush() {
    if (waiting_count_ != 0) write_run();
  }

  // Calls visit(item) for all items up to the last flush(). It may be called again.
  template <typename Visit>
  void for_each(Visit visit) const {
    using Reader = RunReader<kFieldCount>;
    std::vector<Reader> readers;
    readers.reserve(runs_.size());
    std::vector<Reader*> heap;  // The reader with the least item is on top.
    for (const PackedRun& run : runs_) {
      if (readers.emplace_back(file_, run).advance()) heap.push_back(&readers.back());
    }
    const auto follows = [](const Reader* a, const Reader* b) {
      return precedes(b->fields(), a->fields());
    };
    std::make_heap(heap.begin(), heap.end(), follows);
    while (!heap.empty()) {
      std::pop_heap(heap.begin(), heap.end(), follows);
      Reader& least = *heap.back();
      bool has_more = true;
      do {
        visit(least.fields());
        has_more = least.advance();
      } while (has_more && !follows(&least, heap.front()));
      has_more ? std::push_heap(heap.begin(), heap.end(), follows) : heap.pop_back();
    }
  }

 private:
  static bool precedes(const Item& a, const Item& b) {
#pragma GCC unroll 16
    for (size_t i = 0; i < kFieldCount; ++i) {
      if (a[i] != b[i]) return a[i] < b[i];
    }
    return false;
  }

  void choose_lane(int64_t pid) {
    lane_ = &lanes_[pid];
    if (lane_->empty()) lane_->swap(spare_lane_);
  }

  void write_run() {
    RunWriter<kFieldCount> writer(file_);
    for (auto& [pid, lane] : lanes_) {
      sort_nearly_sorted(lane, [](const Item& a, const Item& b) { return precedes(a, b); });
      writer.put(lane);
      lane.clear();
      if (lane.capacity() > spare_lane_.capacity()) lane.swap(spare_lane_);
    }
    runs_.push_back(writer.finish());
    lanes_.clear();
    lane_ = nullptr;
    waiting_count_ = 0;
  }

  const size_t first_run_items_;
  std::map<int64_t, std::vector<Item>> lanes_;  // By pid. None is empty.
  std::vector<Item>* lane_ = nullptr;           // The one that was used last.
  std::vector<Item> spare_lane_;                // Empty, with the room of the longest so far.
  size_t waiting_count_ = 0;
  SpillFile file_;
  std::vector<PackedRun> runs_;
};

}  // namespace waitlab
