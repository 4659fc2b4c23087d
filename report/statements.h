// Waits by statement, as both `attribute` and `explain` show them.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <span>

#include "hooks/attribute/attribution.h"

namespace waitlab::report {

// What to call backends and statements. A scenario names them; a trace file has only their numbers.
struct Captions {
  std::map<int32_t, std::string> backends;
  std::map<int64_t, std::string> statements;

  [[nodiscard]] std::string backend(int32_t pid) const;
  [[nodiscard]] std::string statement(Bucket bucket, std::optional<int64_t> query_id) const;
};

// Shows the first `limit` statements, and the other buckets after them.
void print_statements(std::span<const StatementProfile> profiles, AttributionRule rule,
                      const NameTable& names, const Captions& captions, size_t limit,
                      std::ostream& out);

nlohmann::ordered_json statement_json(const StatementProfile& profile, AttributionRule rule,
                                      const NameTable& names, const Captions& captions,
                                      size_t wait_limit = SIZE_MAX);

// "4 backends, 23,859 records".
std::string describe_size(const TraceSize& size);
inline std::string describe_size(const Trace& trace) { return describe_size(size_of(trace)); }

template <typename Item>
std::span<const Item> first_items(const std::vector<Item>& items, size_t limit) {
  return std::span(items).first(std::min(limit, items.size()));
}

}  // namespace waitlab::report
