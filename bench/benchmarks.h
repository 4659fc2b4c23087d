#pragma once

#include <cstddef>

namespace waitlab::bench {

void register_hook_benchmarks();
void register_command_benchmarks();
void register_live_benchmarks();

// How many bytes of code a timed start and end add to the function that waits.
size_t wait_site_bytes();

}  // namespace waitlab::bench
