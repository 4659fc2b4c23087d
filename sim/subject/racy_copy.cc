#include "sim/subject/racy_copy.h"

#include "sim/engine/engine.h"

namespace waitlab::sim {
namespace {

// The widest aligned word of the copy that starts `offset` bytes into it.
Operation word_of(const Operation& copy, Operation::Kind kind, uint32_t offset) {
  uint32_t size = 8;
  while ((copy.address + offset) % size != 0 || size > copy.size - offset) size /= 2;
  return {kind, Order::kRelaxed, size, copy.address + offset, copy.site};
}

// A jump may leave any step, so these outlive the frames that use them.
std::vector<char>& bytes_of_thread(size_t size) {
  static std::array<std::vector<char>, kSearchThreadsMax> all;
  std::vector<char>& bytes = all[Engine::instance().current_thread()];
  bytes.resize(size);
  return bytes;
}

}  // namespace

void RacyCopy::keep_original(const Operation& copy) {
  copy_ = copy;
  const auto* start = reinterpret_cast<const char*>(copy.address);
  original_.assign(start, start + copy.size);
}

void RacyCopy::before_read(const Operation& read) {
  std::vector<char>& loaded = bytes_of_thread(read.size);
  for (uint32_t offset = 0; offset < read.size;) {
    const Operation load = word_of(read, Operation::Kind::kLoad, offset);
    const uint64_t value = Engine::instance().load(load);
    std::memcpy(&loaded[offset], &value, load.size);
    offset += load.size;
  }
  keep_original(read);
  std::ranges::copy(loaded, reinterpret_cast<char*>(read.address));
}

void RacyCopy::before_write(const Operation& write) { keep_original(write); }

void RacyCopy::finish_copy() {
  const Operation copy = std::exchange(copy_, {});
  auto* const start = reinterpret_cast<char*>(copy.address);
  std::vector<char>& written = bytes_of_thread(copy.size);
  std::copy_n(start, copy.size, written.begin());
  std::ranges::copy(original_, start);
  for (uint32_t offset = 0; copy.kind == Operation::Kind::kPlainWrite && offset < copy.size;) {
    const Operation store = word_of(copy, Operation::Kind::kStore, offset);
    uint64_t value = 0;
    std::memcpy(&value, &written[offset], store.size);
    Engine::instance().store(store, value);
    offset += store.size;
  }
}

}  // namespace waitlab::sim
