// Translates between wait event codes and "Type:Event" labels.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace waitlab {

class EventCatalog {
 public:
  struct Name {
    std::string type;
    std::string event;

    bool operator==(const Name&) const = default;
  };

  // Takes a built-in label in any letter case, a new name in a class that extensions may add to, a
  // type with a bare id ("IO:200"), or a class number with one ("13:0"). Throws InputError, without
  // a file or line, for anything else, and for a name that no trace file may hold.
  uint32_t code_of(std::string_view label);

  [[nodiscard]] Name name_of(uint32_t code) const;
  [[nodiscard]] std::string label_of(uint32_t code) const;

  bool operator==(const EventCatalog&) const = default;

 private:
  struct Added {
    uint32_t code;
    std::string event;

    bool operator==(const Added&) const = default;
  };

  uint32_t add(uint32_t top_byte, uint32_t first_free_id, std::string_view event);

  std::vector<Added> added_;
};

}  // namespace waitlab
