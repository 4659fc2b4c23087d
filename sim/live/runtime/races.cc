#include "sim/live/runtime/races.h"

#include <algorithm>

#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/processes.h"
#include "sim/live/runtime/shared_blocks.h"
#include "sim/live/runtime/turns.h"

namespace waitlab::sim::live {
namespace {

struct Intention {
  PlainStore store{};
  // Who has stored there since, and what.
  ThreadId rival = kNoThread;
  PlainStore rival_store{};
  uint64_t rival_value = 0;
};

struct HashTable {
  const void* table = nullptr;
  std::array<char, 48> name{};
};

struct HashCall {
  const void* table = nullptr;
  const char* function = nullptr;
  CodeOffset code = 0;
  bool changes_it = false;
};

WAITLAB_SHARED std::array<Intention, kThreadsMax> intentions;
WAITLAB_SHARED ThreadSet intending = 0;
WAITLAB_SHARED std::array<HashCall, kThreadsMax> hash_calls;
// The postmaster makes them, so their handles are the same in every process.
std::array<HashTable, 16> hash_tables;

bool overlap(const PlainStore& a, const PlainStore& b) {
  return a.address < b.address + b.size && b.address < a.address + a.size;
}

uint64_t value_at(const PlainStore& store) {
  uint64_t value = 0;
  std::memcpy(&value, reinterpret_cast<void*>(store.address), std::min(store.size, sizeof value));
  return value;
}

bool is_race(const Intention& it) {
  const bool loses_update =
      it.store.follows_own_load && it.rival_store.follows_own_load && it.store.size > 1;
  const bool is_meant = it.store.is_volatile || it.rival_store.is_volatile || it.store.size == 1;
  return loses_update || (!is_meant && value_at(it.store) != it.rival_value);
}

}  // namespace

void intend_store(const PlainStore& store) {
  intentions[self->thread] = {.store = store};
  intending |= thread_bit(self->thread);
}

void complete_store() {
  const Intention& own = intentions[self->thread];
  intending &= ~thread_bit(self->thread);
  for (ThreadSet others = intending; others != 0; others &= others - 1) {
    Intention& other = intentions[std::countr_zero(others)];
    if (overlap(own.store, other.store)) {
      other = {other.store, self->thread, own.store, value_at(other.store)};
    }
  }
  if (own.rival == kNoThread || !is_race(own)) return;
  report(FindingKind::kRace, "{#%u} at {@%x} and {#%u} at {@%x} write %s at the same time",
         self->thread, own.store.code, own.rival, own.rival_store.code,
         name_of_shared(own.store.address).data());
}

void note_shared_hash_table(const void* table, const char* name) {
  const auto unused = std::ranges::find(hash_tables, nullptr, &HashTable::table);
  if (unused == hash_tables.end()) return;
  unused->table = table;
  std::string_view(name).copy(unused->name.data(), unused->name.size() - 1);
}

bool is_shared_hash_table(const void* table) {
  return std::ranges::count(hash_tables, table, &HashTable::table) != 0;
}

void step_on_hash_table(const char* function, CodeOffset code, const void* table, bool changes_it) {
  const auto shared = std::ranges::find(hash_tables, table, &HashTable::table);
  if (shared == hash_tables.end()) return;
  for (ThreadId other = 0; other < kThreadsMax; ++other) {
    const HashCall& call = hash_calls[other];
    if (other == self->thread || call.table != table || !(changes_it || call.changes_it)) continue;
    report(FindingKind::kRace,
           "{#%u} calls %s at {@%x} while {#%u} calls %s at {@%x}, and one of them changes the "
           "hash table \"%s\"",
           self->thread, function, code, other, call.function, call.code, shared->name.data());
  }
  hash_calls[self->thread] = {table, function, code, changes_it};
  step_in_server(function, code);
  hash_calls[self->thread] = {};
}

}  // namespace waitlab::sim::live
