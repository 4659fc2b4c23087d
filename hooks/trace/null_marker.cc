#include "hooks/trace/null_marker.h"

#include <algorithm>
#include <array>

#include "hooks/trace/decimal.h"

namespace waitlab {

bool NullMarker::matches(std::string_view field) const {
  constexpr std::array<std::string_view, 9> kCommonMarkers = {
      "", "\\N", "NULL", "null", "(null)", "[NULL]", "[null]", "<NULL>", "<null>"};
  return field == learnt_ ||
         std::find(kCommonMarkers.begin(), kCommonMarkers.end(), field) != kCommonMarkers.end();
}

bool NullMarker::learn(std::string_view field) {
  if (learnt_ || std::any_of(field.begin(), field.end(), is_digit)) return false;
  learnt_ = field;
  return true;
}

}  // namespace waitlab
