// The engine's memory model, applied to the arena.
//
// The model knows words, each with one address and one size, but C code reads memory in other
// shapes than it wrote it. So a load is put together from the words that were last stored under it.
// Where that cannot be done, every store so far is made visible to all, which hides a stale load
// but never invents one.
#pragma once

#include "sim/engine/operation.h"

namespace waitlab::sim::live {

struct Loaded {
  uint64_t value;
  StepId from;
  bool is_stale;
};

void start_weak_memory();

// REQUIRES, for these three: the access is aligned, and of 1, 2, 4 or 8 bytes.
Loaded load_word(const Operation& load, bool may_be_stale);
// The extension makes its own store, between these two.
void prepare_store(const Operation& store);
void commit_store(const Operation& store, StepId by);

void fence(Order order);
// For before an access that the model does not follow.
void publish_all_stores();

// The server synchronises in ways that cannot be seen from outside it. So going into it, and coming
// out, counts as a full fence, which is put off until it matters.
void note_crossing();
void publish_own_stores();

}  // namespace waitlab::sim::live
