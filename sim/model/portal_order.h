// A commit drops portals in the order of PostgreSQL's hash table of their names.
#pragma once

#include <cstdint>
#include <string_view>

namespace waitlab::sim {

// Within a bucket, the older portal comes first.
uint32_t portal_bucket(std::string_view name, uint32_t bucket_count);

}  // namespace waitlab::sim
