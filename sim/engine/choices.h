// The one source of decisions. A seed or a fuzzer's bytes supplies it, and every byte string is
// valid: once the bytes run out every answer is 0, which callers make the simplest choice.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace waitlab::sim {

// SplitMix64's finaliser.
constexpr uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
  value = (value ^ value >> 27) * 0x94D049BB133111EB;
  return value ^ value >> 31;
}

class Choices {
 public:
  explicit Choices(uint64_t seed) : seeded_(true), state_(scramble(seed)) {}
  // The bytes must outlive this object and any split from it.
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  // A second stream that drawing from this one does not shift, so that a change to a scenario's
  // bytes leaves its schedule alone. It reads the same bytes from the other end.
  [[nodiscard]] Choices split() const {
    Choices other = *this;
    other.state_ = scramble(~state_);
    other.backwards_ = !backwards_;
    return other;
  }

  // These three are for a host that draws in another process, from a copy of the bytes.
  [[nodiscard]] std::span<const uint8_t> unread_bytes() const { return bytes_; }
  [[nodiscard]] Choices reading(std::span<const uint8_t> copy) const {
    Choices other = *this;
    other.bytes_ = copy;
    return other;
  }
  void catch_up_with(const Choices& other) {
    const size_t left = std::min(other.bytes_.size(), bytes_.size());
    state_ = other.state_;
    bytes_ = backwards_ ? bytes_.first(left) : bytes_.last(left);
  }

  // In [0, bound). REQUIRES: bound > 0.
  uint32_t below(uint32_t bound) {
    if (seeded_) {
      state_ += 0x9E3779B97F4A7C15;
      return static_cast<uint32_t>((scramble(state_) >> 32) * bound >> 32);
    }
    uint32_t value = 0;
    for (uint32_t rest = bound - 1; rest != 0; rest >>= 8) value = value << 8 | next_byte();
    return value % bound;
  }

  uint32_t between(uint32_t min, uint32_t max) { return min + below(max - min + 1); }
  bool chance(uint32_t times, uint32_t out_of) { return below(out_of) >= out_of - times; }

  // A bias that only a blind search needs. It draws nothing, and is never true of a fuzzer's bytes.
  [[nodiscard]] bool blindly_one_in(uint32_t out_of) const {
    return seeded_ && scramble(~state_ + 1) % out_of == 0;
  }

  template <typename List>
  const auto& one_of(const List& list) {
    return list[below(static_cast<uint32_t>(std::size(list)))];
  }

  // An index into `weights`, in proportion to them. REQUIRES: their sum is positive.
  size_t weighted(std::span<const uint32_t> weights) {
    uint32_t sum = 0;
    for (const uint32_t weight : weights) sum += weight;
    size_t index = 0;
    for (uint32_t draw = below(sum); draw >= weights[index]; ++index) draw -= weights[index];
    return index;
  }

 private:
  uint8_t next_byte() {
    if (bytes_.empty()) return 0;
    const uint8_t byte = backwards_ ? bytes_.back() : bytes_.front();
    bytes_ = bytes_.subspan(backwards_ ? 0 : 1, bytes_.size() - 1);
    return byte;
  }

  bool seeded_ = false;
  bool backwards_ = false;
  uint64_t state_ = 0;
  std::span<const uint8_t> bytes_;
};

// A fingerprint of a run. Feed it values, never addresses.
class Digest {
 public:
  template <typename... Values>
  void add(Values... values) {
    ((state_ = scramble(state_ + 0x9E3779B97F4A7C15 + static_cast<uint64_t>(values))), ...);
  }
  [[nodiscard]] uint64_t value() const { return state_; }

 private:
  uint64_t state_ = 0;
};

}  // namespace waitlab::sim
