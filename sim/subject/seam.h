// The test-bed's side of the seam in <waitlab/subject.h>. Operations go straight to the engine;
// whatever needs to know what the process is doing goes through its Caller.
#pragma once

#include <string_view>

#include "sim/engine/engine.h"

namespace waitlab::sim {

// The process on whose behalf the subject is running. Install it with Engine::set_observer().
class Caller : public Engine::Observer {
 public:
  virtual int64_t read_clock(const Operation& operation) = 0;
  virtual bool may_allocate(const Operation& operation) = 0;
  // The subject is about to do something that a wait hook must not.
  virtual void leave_fast_path(std::string_view what, Site site) = 0;
  // Blocks until the lock may be free.
  virtual void wait_for_lock(uint32_t id) = 0;
  virtual void subject_raised(const char* message, Site site) = 0;
};

}  // namespace waitlab::sim
