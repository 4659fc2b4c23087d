// Durations as people write and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace waitlab {

// "4ms", "1.5s": a number and one of ns, us, ms and s, in any letter case. Returns nothing for
// other text, for a fraction of a nanosecond and on overflow.
std::optional<int64_t> parse_duration_ns(std::string_view text);

// In the largest unit that keeps the number whole, so that it parses back: "4ms", "1500us".
std::string format_duration_exact(int64_t duration_ns);

// Three significant digits at most, for people: "4ms", "1.5ms", "12.3us", "3600s".
std::string format_duration(int64_t duration_ns);

}  // namespace waitlab
