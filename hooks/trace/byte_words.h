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

constexpr uint64_t in_every_byte(char byte) {
  return uint64_t{0x0101010101010101} * static_cast<uint8_t>(byte);
}

}  // namespace waitlab
