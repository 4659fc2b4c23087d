// The hash is Bob Jenkins's lookup3, with PostgreSQL's seed, on a little-endian machine.
#include "sim/model/portal_order.h"

#include <array>
#include <bit>

namespace waitlab::sim {

uint32_t portal_bucket(std::string_view name, uint32_t bucket_count) {
  constexpr size_t kBlockSize = 12;
  std::array<uint32_t, 3> words{};
  words.fill(0x9E3779B9 + 3923095 + static_cast<uint32_t>(name.size()));
  const auto add_byte = [&](char byte, size_t place) {
    words[place / 4] += uint32_t{static_cast<unsigned char>(byte)} << (place % 4 * 8);
  };

  for (; name.size() >= kBlockSize; name.remove_prefix(kBlockSize)) {
    for (size_t i = 0; i < kBlockSize; ++i) add_byte(name[i], i);
    size_t to = 0;
    for (const int rotation : {4, 6, 8, 16, 19, 4}) {
      uint32_t& from = words[(to + 2) % 3];
      words[to] = (words[to] - from) ^ std::rotl(from, rotation);
      to = (to + 1) % 3;
      from += words[to];
    }
  }
  // The last block leaves the third word's lowest byte alone.
  for (size_t i = 0; i < name.size(); ++i) add_byte(name[i], i < 8 ? i : i + 1);
  size_t to = 2;
  for (const int rotation : {14, 11, 25, 16, 4, 14, 24}) {
    const uint32_t from = words[(to + 2) % 3];
    words[to] = (words[to] ^ from) - std::rotl(from, rotation);
    to = (to + 1) % 3;
  }
  // The table grows by splitting one bucket at a time.
  const uint32_t doubled_count = 2 * std::bit_floor(bucket_count);
  const uint32_t bucket = words[2] % doubled_count;
  return bucket < bucket_count ? bucket : bucket - doubled_count / 2;
}

}  // namespace waitlab::sim
