// Which kinds of I/O each backend type times, as a table. The recorder derives the same from rules.
#pragma once

#include <waitlab/types.h>

namespace waitlab::sim {

bool is_timed_io(uint32_t backend_type, waitlab_io_kind kind);

}  // namespace waitlab::sim
