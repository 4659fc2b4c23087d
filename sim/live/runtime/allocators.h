// The allocators, as the extension sees them: each can be made to fail, and its blocks are tracked.
#pragma once

#include <string_view>

namespace waitlab::sim::live {

// What takes the place of the function with this name, or null.
void* checked_allocator(std::string_view name);

}  // namespace waitlab::sim::live
