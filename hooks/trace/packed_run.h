// A run of items in a SpillFile. An item is a few integers, and neighbours in a trace differ
// little. So each integer is stored as its step from the previous item's. Items come in groups,
// each of which starts with its count, and with the bytes that each field's longest step needs.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>

#include "hooks/trace/byte_words.h"
#include "hooks/trace/spill_file.h"

namespace waitlab {

struct PackedRun {
  uint64_t begin = 0;  // Offsets in the file.
  uint64_t end = 0;
};

inline constexpr size_t kPackedBlockBytes = 16'384;
inline constexpr size_t kPackedGroupItems = 64;
// Whole words are stored and loaded, so this is how far the work on a group of `count` may reach.
constexpr size_t packed_reach(size_t field_count, size_t count) {
  return 1 + field_count + 8 * field_count * count;
}

template <size_t kFieldCount>
class RunWriter {
  static_assert(packed_reach(kFieldCount, kPackedGroupItems) <= kPackedBlockBytes);

 public:
  using Item = std::array<int64_t, kFieldCount>;

  // Nobody else may append to the file before finish().
  explicit RunWriter(SpillFile& file) : file_(file), begin_(file.size()) {}

  void put(std::span<const Item> items) {
    while (!items.empty()) {
      const size_t count = std::min(items.size(), kPackedGroupItems);
      put_group(items.first(count));
      items = items.subspan(count);
    }
  }

  PackedRun finish() {
    flush();
    return {begin_, file_.size()};
  }

 private:
  void put_group(std::span<const Item> items) {
    if (size_ + packed_reach(kFieldCount, items.size()) > block_.size()) flush();
    std::array<std::array<uint64_t, kFieldCount>, kPackedGroupItems> steps;
    std::array<uint64_t, kFieldCount> widths{};
    for (size_t n = 0; n < items.size(); ++n) {
      const Item& previous = n == 0 ? previous_ : items[n - 1];
#pragma GCC unroll 16
      for (size_t i = 0; i < kFieldCount; ++i) {
        const uint64_t step =
            static_cast<uint64_t>(items[n][i]) - static_cast<uint64_t>(previous[i]);
        // The sign goes into the lowest bit, so that a small step back is short too.
        steps[n][i] = step << 1 ^ (0 - (step >> 63));
        widths[i] |= steps[n][i];
      }
    }
    previous_ = items.back();

    char* out = &block_[size_];
    *out++ = static_cast<char>(items.size());
    for (uint64_t& width : widths) {
      width = (std::bit_width(width) + 7) / 8;
      *out++ = static_cast<char>(width);
    }
    for (size_t n = 0; n < items.size(); ++n) {
#pragma GCC unroll 16
      for (size_t i = 0; i < kFieldCount; ++i) {
        store_word(out, steps[n][i]);
        out += widths[i];
      }
    }
    size_ = out - block_.data();
  }

  void flush() {
    file_.append({block_.data(), size_});
    size_ = 0;
  }

  SpillFile& file_;
  const uint64_t begin_;
  Item previous_{};
  std::array<char, kPackedBlockBytes> block_;
  size_t size_ = 0;
};

template <size_t kFieldCount>
class RunReader {
 public:
  RunReader(const SpillFile& file, PackedRun run) : file_(&file), unread_(run) {}

  // Moves to the next item. False at the end of the run.
  bool advance() {
    if (size_ - position_ < kReach && unread_.begin != unread_.end) refill();
    if (left_in_group_ == 0) {
      if (position_ == size_) return false;
      begin_group();
    }
    --left_in_group_;
    const char* in = &block_[position_];
#pragma GCC unroll 16
    for (size_t i = 0; i < kFieldCount; ++i) {
      const uint64_t bits = load_word(in) & masks_[i];
      in += widths_[i];
      const uint64_t step = bits >> 1 ^ (0 - (bits & 1));
      fields_[i] = static_cast<int64_t>(static_cast<uint64_t>(fields_[i]) + step);
    }
    position_ = in - block_.data();
    return true;
  }

  [[nodiscard]] const std::array<int64_t, kFieldCount>& fields() const { return fields_; }

 private:
  static constexpr size_t kReach = packed_reach(kFieldCount, 1);

  void begin_group() {
    left_in_group_ = static_cast<uint8_t>(block_[position_++]);
    for (size_t i = 0; i < kFieldCount; ++i) {
      widths_[i] = static_cast<uint8_t>(block_[position_++]);
      masks_[i] = widths_[i] == 0 ? 0 : UINT64_MAX >> (64 - 8 * widths_[i]);
    }
  }

  void refill() {
    const size_t count = std::min<uint64_t>(kPackedBlockBytes, unread_.end - unread_.begin);
    const size_t kept = size_ - position_;
    block_.erase(0, position_).resize(kept + count + kReach);
    file_->read(unread_.begin, count, &block_[kept]);
    unread_.begin += count;
    position_ = 0;
    size_ = kept + count;
  }

  const SpillFile* file_;
  PackedRun unread_;
  std::array<int64_t, kFieldCount> fields_{};
  std::array<uint8_t, kFieldCount> widths_{};
  std::array<uint64_t, kFieldCount> masks_{};
  size_t left_in_group_ = 0;
  std::string block_;  // size_ bytes of the run, and padding.
  size_t size_ = 0;
  size_t position_ = 0;
};

}  // namespace waitlab
