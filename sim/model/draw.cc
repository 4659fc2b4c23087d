#include "sim/model/draw.h"

#include <array>
#include <bit>

namespace waitlab::sim {
namespace {

// Logarithms here have 16 bits after the point.
constexpr int64_t kLogOne = 1 << 16;
constexpr int64_t kLnOfTwo = 45'426;

// log2(1 + i / 256). Squaring a number doubles its logarithm, which yields one bit at a time.
constexpr std::array<int64_t, 257> kLog2Table = [] {
  std::array<int64_t, 257> table{};
  for (uint64_t i = 0; i < 256; ++i) {
    uint64_t value = (256 + i) << 22;
    for (int64_t bit = kLogOne / 2; bit != 0; bit /= 2) {
      value = value * value >> 30;
      if (value >> 31 == 0) continue;
      value /= 2;
      table[i] += bit;
    }
  }
  table[256] = kLogOne;
  return table;
}();

}  // namespace

// The inverse of the distribution: -ln(u) for a uniform u, here `uniform` / 2^32.
int64_t draw_exponential(Choices& choices, int64_t mean_ns) {
  const uint32_t uniform = UINT32_MAX - choices.below(UINT32_MAX);
  const int shift = std::countl_zero(uniform);
  const uint32_t mantissa = uniform << shift;
  const size_t index = mantissa >> 23 & 0xFF;
  const int64_t between = (kLog2Table[index + 1] - kLog2Table[index]) * (mantissa >> 15 & 0xFF);
  const int64_t minus_log2 = (shift + 1) * kLogOne - kLog2Table[index] - between / 256;
  return mean_ns * (minus_log2 * kLnOfTwo / kLogOne) / kLogOne;
}

}  // namespace waitlab::sim
