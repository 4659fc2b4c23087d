// Eight bytes as one word, with the first byte the least significant on any machine.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace waitlab {

inline uint64_t load_word(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return std::endian::native == std::endian::little ? word : __builtin_bswap64(word);
}

inline void store_word(char* bytes, uint64_t word) {
  if (std::endian::native != std::endian::little) word = __builtin_bswap64(word);
  std::memcpy(bytes, &word, sizeof(word));
}

}  // namespace waitlab
