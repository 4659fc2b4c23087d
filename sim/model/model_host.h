// The host that models a server, on fibers. Its subject is a recorder behind <waitlab/subject.h>.
#pragma once

#include <waitlab/subject.h>

#include "hooks/trace/trace.h"
#include "sim/history/host.h"

namespace waitlab::sim {

class ModelHost final : public Host {
 public:
  explicit ModelHost(const waitlab_subject& subject) : subject_(subject) {}

  [[nodiscard]] uint32_t features() const override { return subject_.features; }
  [[nodiscard]] const waitlab_subject& subject() const { return subject_; }
  [[nodiscard]] bool survives_subject() const override { return false; }
  [[nodiscard]] Scenario generate(Choices& choices, Focus focus) const override;
  // REQUIRES: a workload has been unfolded.
  Run play(const Scenario& scenario, const PlayOptions& options) override;

  // Feeds a recorded stream to the subject, and returns what each backend's ring then holds.
  //
  // Waits go through the timed pair, with the clock set to their start and end. Markers are written
  // as they stand, since a trace does not keep the calls that caused them; for the same reason seq,
  // scope and link are carried over from the input. So is the depth of a wait, which a file may
  // hold and a record has no room for. REQUIRES: ring_records is a power of two.
  [[nodiscard]] Trace replay(const Trace& trace, uint32_t ring_records) const;

 private:
  const waitlab_subject subject_;
};

}  // namespace waitlab::sim
