#include "hooks/trace/event_names.h"

#include <algorithm>
#include <array>
#include <set>

#include "hooks/trace/event_classes.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_limits.h"

namespace waitlab {
namespace {

constexpr size_t kNameWarningsMax = 20;

const std::vector<std::string_view>& marker_names() {
  static const auto kNames = [] {
    std::vector<std::string_view> names;
    for (uint8_t kind = 1; kind < static_cast<uint8_t>(RecordKind::kOtherMarker); ++kind) {
      names.push_back(marker_name(RecordKind{kind}));
    }
    return names;
  }();
  return kNames;
}

bool is_wait_class(std::string_view type) {
  return std::any_of(kEventClasses.begin(), kEventClasses.end(),
                     [&](const EventClass& event_class) { return event_class.type == type; });
}

// A type in other letter case only draws a warning, because whole files get recased.
bool is_mistyped_marker(std::string_view type, std::string_view event) {
  const std::vector<std::string_view>& markers = marker_names();
  return std::find(markers.begin(), markers.end(), event) != markers.end() &&
         lower_case(type) != lower_case(kMarkerType) && !is_wait_class(type);
}

}  // namespace

std::optional<std::string> objection_to_name(std::string_view type, std::string_view event) {
  if (type.empty()) return "wait_event_type is empty";
  if (event.empty()) return "wait_event is empty";
  for (const std::string_view part : {type, event}) {
    if (part.size() <= kTraceNameBytesMax) continue;
    return "the name " + in_quotes(part) + " is longer than the limit of " +
           std::to_string(kTraceNameBytesMax) + " bytes";
  }
  if (is_mistyped_marker(type, event)) {
    return "unknown wait_event_type " + in_quotes(type) + " for the marker " + in_quotes(event) +
           "; did you mean " + in_quotes(kMarkerType) + "?";
  }
  return std::nullopt;
}

std::vector<std::string> warnings_about_names(const NameTable& names) {
  std::vector<std::string> warnings;
  std::set<std::string_view> doubted;
  const auto warn = [&](std::string_view name, std::span<const std::string_view> propers) {
    if (!doubted.insert(name).second) return;
    const auto recased = std::find_if(propers.begin(), propers.end(), [&](std::string_view proper) {
      return lower_case(proper) == lower_case(name);
    });
    warnings.push_back(recased == propers.end()
                           ? in_quotes(name) + " means nothing to the rules" +
                                 suggestion(name, propers)
                           : in_quotes(name) + " is not read as " + in_quotes(*recased) +
                                 ", because event names are case-sensitive");
  };
  constexpr std::array<std::string_view, 2> kTypes = {kMarkerType, "Client"};
  for (NameId id = 0; id < names.size() && warnings.size() < kNameWarningsMax; ++id) {
    const EventName& name = names[id];
    if (name.kind == RecordKind::kOtherMarker) warn(name.event, marker_names());
    const bool is_known = name.type == kMarkerType || is_wait_class(name.type);
    if (!is_known && !suggestion(name.type, kTypes).empty()) warn(name.type, kTypes);
  }
  return warnings;
}

}  // namespace waitlab
