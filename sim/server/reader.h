// Makes the subject's calls that anyone may make, and writes what they gave into the history.
#pragma once

#include "sim/server/process.h"

namespace waitlab::sim {

// Each does nothing if the subject lacks the feature.
class Reader {
 public:
  // `process` is null for the test-bed's own reads, once everything is at rest.
  Reader(Cluster& cluster, Process* process) : cluster_(cluster), process_(process) {}

  // Returns where to go on from. A limit of 0 is none.
  waitlab_cursor read_trace(uint32_t slot, waitlab_cursor from, uint32_t limit);
  void read_final_trace(uint32_t slot);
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
  template <typename Kind, typename Work>
  Kind& visit(std::vector<Kind>& log, Kind entry, uint32_t slot, Work work);
  template <typename Row>
  Row* buffer_of(size_t size) const;
  bool overran(size_t count, size_t capacity, const char* function);
  [[nodiscard]] size_t row_capacity() const;
  [[nodiscard]] bool is_own(uint32_t slot) const {
    return process_ != nullptr && process_->slot() == slot;
  }

  Cluster& cluster_;
  Process* process_;
};

}  // namespace waitlab::sim
