// The patterns of markers in which the reference rule cannot tell whose a wait is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace waitlab {

enum class Ambiguity : uint8_t { kA1, kA2, kA3, kA4, kA5, kA6, kA7, kA8, kA9, kA11, kNone };

inline constexpr size_t kAmbiguityCount = static_cast<size_t>(Ambiguity::kNone);

std::string_view ambiguity_name(Ambiguity ambiguity);  // "A7"
// What may have happened instead, in a line.
std::string_view ambiguity_summary(Ambiguity ambiguity);

}  // namespace waitlab
