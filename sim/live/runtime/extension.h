// The instrumented library, as it lies in memory.
#pragma once

#include <span>

#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

struct LoadedObject {
  [[nodiscard]] bool contains(uintptr_t address) const { return address - base < size; }

  uintptr_t base = 0;
  size_t size = 0;
  std::span<const char> variables;
};

extern LoadedObject extension;
extern LoadedObject server_program;

inline CodeOffset code_offset(const void* code) {
  const auto address = reinterpret_cast<uintptr_t>(code);
  return extension.contains(address) ? static_cast<CodeOffset>(address - extension.base) : 0;
}

// Finds the library that is being loaded, and redirects its imports.
void adopt_extension();

}  // namespace waitlab::sim::live
