#include "sim/subject/racy_copy.h"

#include <absl/container/inlined_vector.h>

#include "sim/engine/engine.h"

namespace waitlab::sim {
namespace {

// The widest aligned word of the copy that starts `offset` bytes into it.
Operation word_of(const Operation& copy, Operation::Kind kind, uint32_t offset) {
  uint32_t size = 8;
  while ((copy.address + offset) % size != 0 || size > copy.size - offset) size /= 2;
  return {kind, Order::kRelaxed, size, copy.address + offset, copy.site};
}

// Not on the heap, as a rule, since a jump may leave any step.
using CopyBytes = absl::InlinedVector<char, 256>;

}  // namespace

void RacyCopy::keep_original(const Operation& copy) {
  copy_ = copy;
  const auto* start = reinterpret_cast<const char*>(copy.address);
  original_.assign(start, start + copy.size);
}

void RacyCopy::before_read(const Operation& read) {
  CopyBytes loaded(read.size);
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
  const CopyBytes written(start, start + copy.size);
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
