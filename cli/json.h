// JSON output. The library is slow to compile, so include this only where a document is built.
#pragma once

#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

namespace waitlab::cli {

// Keys keep the order in which they were added.
using Json = nlohmann::ordered_json;

// Invalid UTF-8, which names from a file may hold, becomes U+FFFD. An indent of -1 is one line.
inline std::string json_text(const Json& document, int indent = -1) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline void print_json(const Json& document) { std::cout << json_text(document, 2) << '\n'; }

}  // namespace waitlab::cli
