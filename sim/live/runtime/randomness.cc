#include "sim/live/runtime/randomness.h"

#include <span>

#include "sim/engine/choices.h"
#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/memory.h"
#include "sim/live/runtime/system.h"

namespace waitlab::sim::live {
namespace {

WAITLAB_SHARED uint64_t random_byte_count = 0;

}  // namespace

void fill_randomly(void* buffer, size_t size) {
  enter_runtime();
  for (uint8_t& byte : std::span(static_cast<uint8_t*>(buffer), size)) {
    byte = static_cast<uint8_t>(scramble(++random_byte_count));
  }
}

WAITLAB_REPLACE(ssize_t, getrandom, (void* buffer, size_t size, unsigned /*flags*/)) {
  fill_randomly(buffer, size);
  return static_cast<ssize_t>(size);
}

WAITLAB_REPLACE(int, getentropy, (void* buffer, size_t size)) {
  fill_randomly(buffer, size);
  return 0;
}

// OpenSSL's, which pg_strong_random uses.
WAITLAB_REPLACE(int, RAND_bytes, (void* buffer, int size)) {
  fill_randomly(buffer, size);
  return 1;
}
WAITLAB_REPLACE(int, RAND_status, ()) { return 1; }
WAITLAB_REPLACE(int, RAND_poll, ()) { return 1; }

}  // namespace waitlab::sim::live
