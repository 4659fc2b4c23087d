// A run of items in a SpillFile. An item is a few integers, and neighbours in a trace differ
// little. So each integer is stored as its step from the previous item's, in as few bytes as that
// needs, and the item starts with those sizes, three bits each.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "hooks/trace/byte_words.h"
#include "hooks/trace/spill_file.h"

namespace waitlab {

struct PackedRun {
  uint64_t begin = 0;  // Offsets in the file.
  uint64_t end = 0;
};

inline constexpr size_t kPackedBlockBytes = 16'384;
inline constexpr size_t kPackedFieldsMax = 16;
// Whole words are stored and loaded, so this is how far one item's work may reach.
inline constexpr size_t kPackedItemBytesMax = 8 * (1 + kPackedFieldsMax);

template <size_t kFieldCount>
class RunWriter {
  static_assert(kFieldCount <= kPackedFieldsMax);

 public:
  // Nobody else may append to the file before finish().
  explicit RunWriter(SpillFile& file) : file_(file), begin_(file.size()) {}

  void put(const std::array<int64_t, kFieldCount>& fields) {
    constexpr size_t kSizesBytes = (3 * kFieldCount + 7) / 8;
    if (size_ + kPackedItemBytesMax > block_.size()) flush();
    char* const start = &block_[size_];
    char* out = start + kSizesBytes;
    uint64_t sizes = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < kFieldCount; ++i) {
      const uint64_t step = static_cast<uint64_t>(fields[i]) -
                            static_cast<uint64_t>(std::exchange(previous_[i], fields[i]));
      // The sign goes into the lowest bit, so that a small step back is short too.
      const uint64_t bits = step << 1 ^ (0 - (step >> 63));
      const uint64_t last_byte = static_cast<uint64_t>(63 - std::countl_zero(bits | 1)) / 8;
      store_word(out, bits);
      out += last_byte + 1;
      sizes |= last_byte << 3 * i;
    }
    for (size_t i = 0; i < kSizesBytes; ++i) start[i] = static_cast<char>(sizes >> 8 * i);
    size_ = out - block_.data();
  }

  PackedRun finish() {
    flush();
    return {begin_, file_.size()};
  }

 private:
  void flush() {
    file_.append({block_.data(), size_});
    size_ = 0;
  }

  SpillFile& file_;
  const uint64_t begin_;
  std::array<int64_t, kFieldCount> previous_{};
  std::array<char, kPackedBlockBytes> block_;
  size_t size_ = 0;
};

template <size_t kFieldCount>
class RunReader {
 public:
  RunReader(const SpillFile& file, PackedRun run) : file_(&file), unread_(run) {}

  // Moves to the next item. False at the end of the run.
  bool advance() {
    static constexpr auto kMasks = [] {
      std::array<uint64_t, 8> masks{0xff};
      for (size_t i = 1; i < masks.size(); ++i) masks[i] = masks[i - 1] << 8 | 0xff;
      return masks;
    }();
    if (size_ - position_ < kPackedItemBytesMax && unread_.begin != unread_.end) refill();
    if (position_ == size_) return false;
    const uint64_t sizes = load_word(&block_[position_]);
    const char* in = &block_[position_ + (3 * kFieldCount + 7) / 8];
#pragma GCC unroll 16
    for (size_t i = 0; i < kFieldCount; ++i) {
      const uint64_t last_byte = sizes >> 3 * i & 7;
      const uint64_t bits = load_word(in) & kMasks[last_byte];
      in += last_byte + 1;
      const uint64_t step = bits >> 1 ^ (0 - (bits & 1));
      fields_[i] = static_cast<int64_t>(static_cast<uint64_t>(fields_[i]) + step);
    }
    position_ = in - block_.data();
    return true;
  }

  [[nodiscard]] const std::array<int64_t, kFieldCount>& fields() const { return fields_; }

 private:
  void refill() {
    const size_t count = std::min<uint64_t>(kPackedBlockBytes, unread_.end - unread_.begin);
    const size_t kept = size_ - position_;
    block_.erase(0, position_).resize(kept + count + kPackedItemBytesMax);
    file_->read(unread_.begin, count, &block_[kept]);
    unread_.begin += count;
    position_ = 0;
    size_ = kept + count;
  }

  const SpillFile* file_;
  PackedRun unread_;
  std::array<int64_t, kFieldCount> fields_{};
  std::string block_;  // size_ bytes of the run, and padding.
  size_t size_ = 0;
  size_t position_ = 0;
};

}  // namespace waitlab
