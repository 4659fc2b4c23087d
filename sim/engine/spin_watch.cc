#include "sim/engine/spin_watch.h"

#include <algorithm>
#include <array>

#include "sim/engine/choices.h"

namespace waitlab::sim {

// A thread that has read more than this since it last did anything is no longer watched.
constexpr size_t kLooksMax = 4096;

void SpinWatch::note_seen(const Operation& access, uint64_t value, bool may_differ) {
  if (looks_.empty() || round_ || looks_.size() == kLooksMax) return;
  if (looks_.back().access.address != access.address) looks_.push_back({access});
  looks_.back().seen = value;
  looks_.back().may_differ = may_differ;
}

[[gnu::noinline]] void SpinWatch::wipe_free_stack() {
  std::array<char, 4096> below;
  explicit_bzero(below.data(), below.size());
}

[[gnu::noinline]] void SpinWatch::before(const Operation& access, const void* stack_top,
                                         std::span<const std::byte> own_state) {
  __builtin_unwind_init();  // Puts the registers on the stack.
  compare(access, stack_top, own_state);
  asm volatile("" ::: "memory");  // A tail call would take them off again.
}

[[gnu::noinline, gnu::no_sanitize_address]] void SpinWatch::compare(
    const Operation& access, const void* stack_top, std::span<const std::byte> own_state) {
  if (round_ || looks_.size() == kLooksMax) return;
  const auto is_same = [&](const Look& it) {
    return it.access.address == access.address && it.access.site == access.site;
  };
  Look look = {access};
  if (std::ranges::any_of(looks_, is_same)) {
    is_suspicious_ = true;
    Digest state;
    for (auto* word = static_cast<const volatile uintptr_t*>(__builtin_dwarf_cfa());
         word < stack_top; ++word) {
      state.add(uintptr_t{*word});
    }
    for (size_t at = 0; at + sizeof(uint64_t) <= own_state.size(); at += sizeof(uint64_t)) {
      state.add(*reinterpret_cast<const uint64_t*>(&own_state[at]));
    }
    look.state = state.value();
    const auto earlier = std::ranges::find(looks_, look.state, &Look::state);
    if (earlier != looks_.end() && is_same(*earlier)) round_ = earlier - looks_.begin();
  }
  looks_.push_back(look);
}

}  // namespace waitlab::sim
