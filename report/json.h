// JSON is only ever written: a renderer makes it from a report, and nothing reads it back.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <ostream>
#include <string>
#include <unordered_map>
#include <vector>

namespace waitlab::report {

// Keys keep the order in which they were added.
using Json = nlohmann::ordered_json;

// Invalid UTF-8, which names from a file may hold, becomes U+FFFD. An indent of -1 is one line.
inline std::string json_text(const Json& document, int indent = -1) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline void print_document(const Json& document, std::ostream& out) {
  out << json_text(document, 2) << '\n';
}

template <typename Items, typename ToJson>
Json json_list(const Items& items, ToJson to_json) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(to_json(item));
  return list;
}

// For a document whose rows refer to text by index, which keeps it small.
class StringTable {
 public:
  int64_t index_of(const std::string& text) {
    const auto [entry, is_new] = indexes_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(text);
    return entry->second;
  }
  [[nodiscard]] const std::vector<std::string>& strings() const { return strings_; }

 private:
  std::vector<std::string> strings_;
  std::unordered_map<std::string, int64_t> indexes_;
};

// A string, because it would not survive the doubles that most JSON readers use.
inline Json query_id_json(std::optional<int64_t> query_id) {
  return query_id ? Json(std::to_string(*query_id)) : Json();
}

}  // namespace waitlab::report
