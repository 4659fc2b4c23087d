#include "hooks/record/collector.h"

#include <new>

namespace waitlab::record {
namespace {

bool is_valid(const waitlab_config& config) {
  return config.slot_count > 0 && std::has_single_bit(config.ring_capacity) &&
         config.max_tranches <= Collector::kTranchesMax && config.io_bucket_count >= 2 &&
         config.io_bucket_count <= WAITLAB_BUCKET_COUNT && config.first_position <= INT64_MAX / 2;
}

size_t collector_size(const waitlab_config& config) {
  return sizeof(Collector) + config.slot_count * sizeof(Slot);
}

}  // namespace

Collector* Collector::create(const waitlab_config& config) {
  void* memory = is_valid(config) ? platform::allocate(collector_size(config)) : nullptr;
  if (memory == nullptr) return nullptr;
  auto* collector = new (memory) Collector(config);
  bool allocated = collector->io_histograms_.allocated();
  for (uint32_t index = 0; index < config.slot_count; ++index) {
    const Slot& slot = collector->slot(index);
    allocated = allocated && slot.statistics.allocated() && slot.ledger.allocated();
  }
  if (allocated) return collector;
  destroy(collector);
  return nullptr;
}

void Collector::destroy(Collector* collector) {
  const size_t size = collector_size(collector->config_);
  collector->~Collector();
  platform::deallocate(collector, size);
}

Collector::Collector(const waitlab_config& config)
    : config_(config),
      io_histograms_(config.io_bucket_count),
      slots_(reinterpret_cast<Slot*>(this + 1)) {
  for (uint32_t index = 0; index < config.slot_count; ++index) {
    new (&slots_[index]) Slot(config.max_tranches);
  }
}

Collector::~Collector() {
  for (uint32_t index = 0; index < config_.slot_count; ++index) slots_[index].~Slot();
}

void Collector::request_reset_of_all() {
  for (uint32_t index = 0; index < config_.slot_count; ++index) {
    slots_[index].statistics.request_reset_of_any_owner();
  }
}

uint32_t Collector::sweep_orphans() {
  uint32_t freed_count = 0;
  for (uint32_t index = 0; index < config_.slot_count; ++index) {
    if (slots_[index].ring.sweep()) ++freed_count;
  }
  return freed_count;
}

}  // namespace waitlab::record
