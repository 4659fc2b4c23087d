// Waits by statement, as both `attribute` and `explain` show them.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "hooks/attribute/attribution.h"

namespace waitlab::cli {

// What to call backends and statements. A scenario names them; a trace file has only their numbers.
struct Captions {
  std::map<int32_t, std::string> backends;
  std::map<int64_t, std::string> statements;

  [[nodiscard]] std::string backend(int32_t pid) const;
  [[nodiscard]] std::string statement(Bucket bucket, std::optional<int64_t> query_id) const;
};

// Shows the first `limit` statements, and the other buckets after them.
void print_statement_profiles(std::span<const StatementProfile> profiles, AttributionRule rule,
                              const NameTable& names, const Captions& captions, size_t limit,
                              std::ostream& out);

// "4 backends, 23,859 records".
std::string describe_trace_size(const Trace& trace);

}  // namespace waitlab::cli
