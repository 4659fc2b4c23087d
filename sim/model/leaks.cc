#include "sim/model/leaks.h"

namespace waitlab::sim {

const Arena::Block* find_leak(const Arena& arena, std::span<const std::vector<std::byte>> states) {
  using Pointers = std::span<const uintptr_t>;
  const auto words_of = [](const Arena::Block& it) {
    return Pointers(reinterpret_cast<const uintptr_t*>(it.address), it.size / sizeof(uintptr_t));
  };
  std::vector<const Arena::Block*> unreached;
  std::vector<Pointers> reached;
  uintptr_t lowest = UINTPTR_MAX;
  for (const Arena::Block& block : arena.blocks()) {
    if (block.allocator == kNoThread) {
      reached.push_back(words_of(block));
    } else if (!block.is_freed) {
      unreached.push_back(&block);
      lowest = std::min(lowest, block.address);
    }
  }
  // Next to the first block, which most likely holds the pointers.
  for (const std::vector<std::byte>& state : states) {
    reached.emplace(reached.begin() + (reached.empty() ? 0 : 1),
                    reinterpret_cast<const uintptr_t*>(state.data()),
                    state.size() / sizeof(uintptr_t));
  }
  for (size_t next = 0; next < reached.size() && !unreached.empty(); ++next) {
    for (const uintptr_t word : Pointers(reached[next])) {
      if (word < lowest) continue;
      std::erase_if(unreached, [&](const Arena::Block* it) {
        if (word - it->address > it->size) return false;
        reached.push_back(words_of(*it));
        return true;
      });
      if (unreached.empty()) return nullptr;
    }
  }
  return unreached.empty() ? nullptr : unreached[0];
}

}  // namespace waitlab::sim
