#include "hooks/trace/event_catalog.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "hooks/trace/event_classes.h"
#include "hooks/trace/event_names.h"
#include "hooks/trace/input_error.h"

namespace waitlab {
namespace {

constexpr size_t kAddedEventsMax = 1000;

const std::vector<std::string_view>& events_of(const EventClass& event_class) {
  static const auto kLists = [] {
    std::array<std::vector<std::string_view>, kEventClasses.size()> lists;
    for (size_t i = 0; i < lists.size(); ++i) {
      for (std::string_view rest = kEventClasses[i].events; !rest.empty();) {
        lists[i].push_back(rest.substr(0, rest.find(' ')));
        rest.remove_prefix(std::min(rest.size(), lists[i].back().size() + 1));
      }
    }
    return lists;
  }();
  return kLists[&event_class - kEventClasses.data()];
}

bool same_but_for_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() && lower_case(a) == lower_case(b);
}

std::optional<uint32_t> number_up_to(std::string_view text, uint32_t max) {
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value > max) return std::nullopt;
  return value;
}

const EventClass& class_named(std::string_view type) {
  std::vector<std::string_view> types;
  for (const EventClass& event_class : kEventClasses) {
    if (same_but_for_case(event_class.type, type)) return event_class;
    types.push_back(event_class.type);
  }
  throw InputError("unknown wait event type " + in_quotes(type) + suggestion(type, types));
}

}  // namespace

uint32_t EventCatalog::code_of(std::string_view label) {
  const size_t colon = label.find(':');
  if (colon == std::string_view::npos || colon + 1 == label.size()) {
    throw InputError(in_quotes(label) + " is not a wait event such as IO:DataFileRead");
  }
  const std::string_view type = label.substr(0, colon);
  const std::string_view event = label.substr(colon + 1);
  const std::optional<uint32_t> bare_id = number_up_to(event, 0xFFFF);
  if (const auto top_byte = number_up_to(type, 0xFF); top_byte && *top_byte != 0 && bare_id) {
    return *top_byte << 24 | *bare_id;
  }
  const EventClass& event_class = class_named(type);
  if (bare_id) return event_class.top_byte << 24 | *bare_id;

  const std::vector<std::string_view>& events = events_of(event_class);
  for (uint32_t id = 0; id < events.size(); ++id) {
    if (same_but_for_case(events[id], event)) return event_class.top_byte << 24 | id;
  }
  if (event_class.is_open) {
    if (const auto objection = objection_to_name(event_class.type, event)) {
      throw InputError(*objection);
    }
    return add(event_class.top_byte, static_cast<uint32_t>(events.size()), event);
  }
  throw InputError("unknown " + std::string(event_class.type) + " event " + in_quotes(event) +
                   suggestion(event, events));
}

uint32_t EventCatalog::add(uint32_t top_byte, uint32_t first_free_id, std::string_view event) {
  uint32_t code = top_byte << 24 | first_free_id;
  for (const Added& added : added_) {
    if (added.code >> 24 != top_byte) continue;
    if (added.event == event) return added.code;
    ++code;
  }
  if (added_.size() == kAddedEventsMax) {
    throw InputError("more than the limit of " + std::to_string(kAddedEventsMax) +
                     " events with new names");
  }
  added_.push_back({code, std::string(event)});
  return code;
}

EventCatalog::Name EventCatalog::name_of(uint32_t code) const {
  const uint32_t id = code & 0xFFFF;
  for (const EventClass& event_class : kEventClasses) {
    if (event_class.top_byte != code >> 24) continue;
    std::string type(event_class.type);
    if (const auto& events = events_of(event_class); id < events.size()) {
      return {type, std::string(events[id])};
    }
    for (const Added& added : added_) {
      if (added.code == code) return {type, added.event};
    }
    return {type, std::to_string(id)};
  }
  return {std::to_string(code >> 24), std::to_string(id)};
}

std::string EventCatalog::label_of(uint32_t code) const {
  const Name name = name_of(code);
  return name.type + ':' + name.event;
}

}  // namespace waitlab
