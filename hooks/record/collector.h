// Everything that the recorders of one server share. Each part states its own rules.
//
// Statistics and ledgers are laid out for every slot at start-up, so a process can begin to count
// without a lock or an allocation, and only the rows that it uses ever become resident. Rings are
// large, and are allocated when a process starts to trace.
#pragma once

#include "hooks/record/io_histograms.h"
#include "hooks/record/ledger.h"
#include "hooks/record/ring_slot.h"
#include "hooks/record/statistics.h"

namespace waitlab::record {

struct Slot {
  explicit Slot(uint32_t max_tranches) : statistics(max_tranches), ledger(max_tranches) {}

  Statistics statistics;
  Ledger ledger;
  RingSlot ring;
  // The execution that this slot's parallel workers serve, as a link into its ring.
  platform::Shared<int64_t> running_execution{};
};

class Collector {
 public:
  static constexpr uint32_t kTranchesMax = 65534;

  // Returns null if the configuration is invalid or memory is refused.
  static Collector* create(const waitlab_config& config);
  // REQUIRES: no process uses it any more.
  static void destroy(Collector* collector);

  [[nodiscard]] const waitlab_config& config() const { return config_; }
  // REQUIRES: index < config().slot_count.
  Slot& slot(uint32_t index) { return slots_[index]; }
  IoHistograms& io_histograms() { return io_histograms_; }

  void request_reset_of_all();
  // Frees the rings of exited processes, and returns how many.
  uint32_t sweep_orphans();

 private:
  explicit Collector(const waitlab_config& config);
  ~Collector();

  const waitlab_config config_;
  IoHistograms io_histograms_;
  Slot* const slots_;  // They follow this object in its allocation.
};

}  // namespace waitlab::record
