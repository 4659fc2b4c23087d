// Makes the subject's calls that anyone may make, and writes what they gave into the history.
#pragma once

#include "sim/model/process.h"

namespace waitlab::sim {

// Each does nothing if the subject lacks the feature.
class Reader {
 public:
  // `process` is null for the test-bed's own reads, once everything is at rest.
  Reader(Cluster& cluster, Process* process) : cluster_(cluster), process_(process) {}

  // Returns its entry in the history, or null if it found nothing. A limit of 0 is none.
  visit::Trace* read_trace(uint32_t slot, waitlab_cursor from, uint32_t limit);
  // Adds to the run's trace whatever is new in this slot's ring.
  void keep_trace(uint32_t slot);
  void sweep();
  void read_statistics(uint32_t slot);
  // `of_earliest` aims it at the slot's first process, as if its pid was looked up long ago.
  void request_reset(uint32_t slot, bool of_earliest);
  void request_reset_of_all();
  void read_totals(uint32_t slot);
  void reset_totals(uint32_t slot);
  void read_io(uint32_t backend_type);
  void reset_io();

 private:
  // Logged before it is made, since a reader that dies halfway may still have had an effect.
  // Returns null unless the result is WAITLAB_OK.
  template <typename What>
  What* visit(uint32_t slot, What what, absl::FunctionRef<waitlab_result()> work);
  template <typename Row>
  std::span<Row> buffer_of(size_t size) const;
  template <typename Row>
  std::vector<Row> take(std::span<Row> buffer, size_t count, const char* function);
  template <typename What>
  void tell(const What& got) const;
  [[nodiscard]] size_t row_capacity() const;
  [[nodiscard]] bool is_own(uint32_t slot) const {
    return process_ != nullptr && process_->slot() == slot;
  }

  Cluster& cluster_;
  Process* process_;
  waitlab_result last_result_ = WAITLAB_OK;
};

}  // namespace waitlab::sim
