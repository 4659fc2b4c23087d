// A commit drops portals in the order of PostgreSQL's hash table of their names.
#pragma once

#include <cstdint>
#include <string_view>

namespace waitlab::sim {

// The table has 16 buckets until a backend holds more portals than that, which is not modelled.
// Within a bucket, the older portal comes first.
uint32_t portal_bucket(std::string_view name);

}  // namespace waitlab::sim
