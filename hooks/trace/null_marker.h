// Learns what one table has in place of NULL: nothing, COPY's \N, or whatever \pset null chose.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace waitlab {

class NullMarker {
 public:
  // True for an empty field, a marker in common use, and the one that was learnt.
  [[nodiscard]] bool matches(std::string_view field) const;

  // Takes a field that must be NULL if it is not damaged. False if it could be a number, or if
  // this table has already shown another marker.
  bool learn(std::string_view field);

 private:
  std::optional<std::string> learnt_;
};

}  // namespace waitlab
