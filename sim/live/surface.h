// What a client can do to an extension: its functions, views and settings, as the catalog has them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sim/live/wire.h"

namespace waitlab::sim::live {

struct SqlArgument {
  std::string name;  // It may be empty.
  std::string type;  // As regtype prints it.
};

struct SqlFunction {
  std::string name;  // Ready to go in a query.
  std::vector<SqlArgument> arguments;
  size_t required_count = 0;  // The rest have defaults.
};

struct ExtensionSetting {
  enum class Scope : uint8_t { kSession, kReload, kStart };

  std::string name;
  Scope scope = Scope::kSession;
  std::vector<std::string> values;  // Some that are worth trying. None holds a quote.
};

struct Surface {
  // `query` runs SQL on a server in which the extension has been created.
  static Surface discover(const std::function<Rows(const std::string&)>& query);

  [[nodiscard]] bool has_function(std::string_view name) const;

  std::vector<SqlFunction> functions;
  std::vector<std::string> views;
  std::vector<ExtensionSetting> settings;
  // Of client 0, client 1 and so on as a run begins, and then of every other slot for a client.
  std::vector<int> procnumbers;
  // NAME=VALUE, for the server of a search: each size that is fixed at start at its smallest, so
  // that tables fill and rings wrap in a short run, and `capture` at `trace`.
  std::vector<std::string> search_settings;
};

}  // namespace waitlab::sim::live
