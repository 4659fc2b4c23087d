// A plain copy that races on purpose, as PostgreSQL's do between barriers. The subject announces it
// and then makes it by itself, so the engine sees it as relaxed accesses before or after the fact.
#pragma once

#include <vector>

#include "sim/engine/operation.h"

namespace waitlab::sim {

// No other thread runs between a note and its thread's next call, so one of these serves them all.
class RacyCopy {
 public:
  // Loads each word, and leaves what was loaded in memory for the subject to copy.
  void before_read(const Operation& read);
  void before_write(const Operation& write);
  // The subject has made its copy. Puts memory back, and for a write stores each word.
  void finish() {
    if (copy_.size != 0) finish_copy();
  }

 private:
  void keep_original(const Operation& copy);
  void finish_copy();

  Operation copy_;
  std::vector<char> original_;
};

}  // namespace waitlab::sim
