// The test-bed's side of the seam in <waitlab/subject.h>. Operations go straight to the engine;
// whatever needs to know what the process is doing goes through its Caller.
#pragma once

#include <string_view>

#include "sim/engine/engine.h"
#include "sim/engine/weakening.h"

namespace waitlab::sim {

// The process on whose behalf the subject is running. Install it with Engine::set_observer().
class Caller : public Engine::Observer {
 public:
  virtual int64_t read_clock(const Operation& operation) = 0;
  virtual bool may_allocate(const Operation& operation) = 0;
  // The subject is about to do something that a wait hook must not.
  virtual void leave_fast_path(std::string_view what, Site site) = 0;
  [[nodiscard]] virtual bool is_in_hook() const = 0;
  // Whether a lock that is found taken makes any difference to the subject.
  [[nodiscard]] virtual bool times_lock_waits() const = 0;
  // Blocks until the lock may be free.
  virtual void wait_for_lock(uint32_t id) = 0;
  virtual void subject_raised(const char* message, Site site) = 0;
};

struct SeamOptions {
  bool has_racy_copies = false;
  const Weakening* weakening = nullptr;
};

// For each run, once the engine has been reset.
void open_seam(SeamOptions options);
// Call it as each of the subject's functions returns, and before the subject calls anyone else's.
void leave_subject();

}  // namespace waitlab::sim
