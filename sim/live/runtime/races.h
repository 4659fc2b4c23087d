// Data races. One is reported only when it has happened: a process does something while another has
// stopped just short of a thing that conflicts with it. So no lock, however it is made, can be
// overlooked.
//
// PostgreSQL reads shared words without their locks on purpose, and sets flags from several
// processes, so neither of those counts.
#pragma once

#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

struct PlainStore {
  uintptr_t address;
  size_t size;
  CodeOffset code;
  bool is_volatile;
  bool follows_own_load;  // As in x++.
};

// Before the step at which it may be stopped, and after the store has been made.
void intend_store(const PlainStore& store);
void complete_store();

// A step that calls one of the server's functions on a hash table.
void note_shared_hash_table(const void* table, const char* name);
bool is_shared_hash_table(const void* table);
void step_on_hash_table(const char* function, CodeOffset code, const void* table, bool changes_it);

}  // namespace waitlab::sim::live
