// The extension's loads and stores. Each one of shared memory is a step.
//
// The compiler calls us before an access, and then makes it itself. So a stale load is had by
// putting the older value in memory, and a store's value is known only afterwards. Both are settled
// when the extension next calls the runtime, which is before any other process can run.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "sim/engine/operation.h"
#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

struct Access {
  uintptr_t address;
  size_t size;
  CodeOffset code;
  bool is_volatile = false;
};

void before_load(const Access& load);
void before_store(const Access& store);
void barrier(Order order, CodeOffset code);

// The runtime makes these itself.
void copy_bytes(void* to, const void* from, size_t size, CodeOffset code);
void set_bytes(void* to, int value, size_t size, CodeOffset code);
uint64_t load_atomically(const Access& load, Order order);
// `change` returns the new value, or nothing to leave the word alone. Returns the old value.
using WordChange = absl::FunctionRef<std::optional<uint64_t>(uint64_t old)>;
uint64_t change_atomically(const Access& word, Operation::Kind kind, Order order,
                           WordChange change);

void settle_accesses();
// The extension calls the server, or the server calls it.
void leave_extension();

void check_bounds(uintptr_t address, size_t size, bool is_write, CodeOffset code);

}  // namespace waitlab::sim::live
