// What the trace reader refuses to go beyond. docs/traces.md repeats the figures.
#pragma once

#include <cstddef>
#include <cstdint>

namespace waitlab {

inline constexpr size_t kTraceLineBytesMax = 65'536;
inline constexpr size_t kTraceTitleLinesMax = 100;
inline constexpr size_t kTraceNameBytesMax = 256;
inline constexpr size_t kTraceNamesMax = 1'000'000;
inline constexpr size_t kTraceBackendsMax = 262'144;  // PostgreSQL's MAX_BACKENDS, rounded up.
inline constexpr size_t kTraceRecordsMax = 100'000'000;
// For a timestamp, and for all durations together. It lets an analysis add and subtract times
// without checking for overflow. About 146 years.
inline constexpr int64_t kTraceTimeNsMax = (int64_t{1} << 62) - 1;

}  // namespace waitlab
