// Every source of random bytes gives the same ones in each run.
#pragma once

#include <cstddef>

namespace waitlab::sim::live {

void fill_randomly(void* buffer, size_t size);

}  // namespace waitlab::sim::live
