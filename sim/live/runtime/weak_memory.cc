#include "sim/live/runtime/weak_memory.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "sim/engine/memory_model.h"
#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/turns.h"

namespace waitlab::sim::live {
namespace {

// Each word costs the model about a kilobyte. Stores to further ones are visible at once.
constexpr size_t kGranulesMax = 20'000;
constexpr size_t kGranuleBytes = 8;
constexpr uint32_t kStoresKeptCount = 4;  // Of each word.

// For each byte of a granule, the size of the word that it was last stored in, or 0.
using Shape = std::array<uint8_t, kGranuleBytes>;

struct WeakMemory {
  HappensBefore order;
  MemoryModel model{order, kStoresKeptCount};
  absl::flat_hash_map<uintptr_t, Shape> shapes;
  bool has_unpublished_stores = false;
};

// Null while loads are to be fresh.
WAITLAB_LASTING WeakMemory* weak = nullptr;
bool has_crossed;

uintptr_t granule_of(uintptr_t address) { return address / kGranuleBytes; }

// The same address in another size is another word.
WordId word_of(const Operation& access) {
  const WordId word = weak->model.stores.locate(access.address * 16 + access.size);
  weak->model.catch_up(word, access);
  return word;
}

// The words that hold the bytes of a load.
absl::InlinedVector<Operation, kGranuleBytes> words_under(const Operation& load) {
  absl::InlinedVector<Operation, kGranuleBytes> words;
  const auto shape = weak->shapes.find(granule_of(load.address));
  if (shape == weak->shapes.end()) return words;
  for (uintptr_t byte = load.address; byte < load.address + load.size;) {
    const uint32_t size = shape->second[byte % kGranuleBytes];
    if (size != 0) words.push_back({load.kind, load.order, size, byte / size * size});
    byte = size != 0 ? words.back().address + size : byte + 1;
  }
  return words;
}

}  // namespace

void start_weak_memory() {
  weak = channel->request.options.has_weak_memory ? new WeakMemory : nullptr;
  if (weak == nullptr) return;
  weak->order.reset(kThreadsMax);
  weak->model.stores.reset();
  for (ThreadId thread = 0; thread < kThreadsMax; ++thread)
    weak->order.start_thread(thread, thread);
}

Loaded load_word(const Operation& load, bool may_be_stale) {
  if (weak == nullptr) return {.value = read_word(load)};
  if (load.order == Order::kSeqCst) fence(load.order);
  const auto words = words_under(load);
  std::array<WordId, kGranuleBytes> ids{};
  uint32_t age_max = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    ids[i] = word_of(words[i]);
    age_max = std::max(age_max, weak->model.staleness_max(self->thread, ids[i]));
  }
  const uint32_t wanted_age =
      may_be_stale && age_max != 0 ? scheduler().staleness(load, age_max) : 0;

  std::array<char, kGranuleBytes> granule{};
  std::memcpy(&granule[load.address % kGranuleBytes], reinterpret_cast<void*>(load.address),
              load.size);
  Loaded loaded = {.is_stale = wanted_age != 0};
  for (size_t i = 0; i < words.size(); ++i) {
    const uint32_t age = std::min(wanted_age, weak->model.staleness_max(self->thread, ids[i]));
    const Store& store = weak->model.stores[weak->model.stores.at_age(ids[i], age)];
    weak->model.load(self->thread, store, load.order);
    std::memcpy(&granule[words[i].address % kGranuleBytes], &store.value, words[i].size);
    if (age != 0 || !loaded.is_stale) loaded.from = store.by;
  }
  std::memcpy(&loaded.value, &granule[load.address % kGranuleBytes], load.size);
  return loaded;
}

void prepare_store(const Operation& store) {
  if (weak == nullptr) return;
  if (weak->shapes.size() >= kGranulesMax && !weak->shapes.contains(granule_of(store.address))) {
    return publish_all_stores();
  }
  Shape& shape = weak->shapes[granule_of(store.address)];
  const std::span bytes = std::span(shape).subspan(store.address % kGranuleBytes, store.size);
  if (std::ranges::any_of(bytes, [&](uint8_t size) { return size != 0 && size != store.size; })) {
    publish_all_stores();
    shape = {};
  }
  std::ranges::fill(bytes, store.size);
  word_of(store);
}

void commit_store(const Operation& store, StepId by) {
  if (weak == nullptr || !weak->shapes.contains(granule_of(store.address))) return;
  const WordId word = weak->model.stores.locate(store.address * 16 + store.size);
  weak->model.store(by, word, store, read_word(store), 0);
  if (store.order == Order::kSeqCst) fence(store.order);
  weak->has_unpublished_stores = true;
}

// PostgreSQL's seq_cst operations are promised to be the processor's full barriers.
void fence(Order order) {
  if (weak == nullptr) return;
  order == Order::kSeqCst ? weak->order.full_barrier(self->thread)
                          : weak->order.fence(self->thread, order);
}

void publish_all_stores() {
  if (weak == nullptr || !std::exchange(weak->has_unpublished_stores, false)) return;
  // In the first round each gives what it has, and in the second takes what the later ones gave.
  for (int round = 0; round < 2; ++round) {
    for (const Process& process : processes()) {
      if (process.is_live()) weak->order.full_barrier(process.thread);
    }
  }
}

void note_crossing() { has_crossed = true; }

void publish_own_stores() {
  if (std::exchange(has_crossed, false)) fence(Order::kSeqCst);
}

}  // namespace waitlab::sim::live
