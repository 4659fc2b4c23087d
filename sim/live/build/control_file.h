// What the live host needs from an extension's NAME.control. The server reads the rest.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace waitlab::sim::live {

struct ControlFile {
  // `name` is the file's, for an InputError.
  static ControlFile parse(std::string_view text, std::string_view name);

  std::string default_version;
  std::string library;  // module_pathname, without its folder and suffix. It may be empty.
  std::vector<std::string> required;
};

// Whether CREATE EXTENSION can reach `version` with the scripts of these file names: by one that
// installs it, or by one that installs another version and then a chain of upgrades.
bool scripts_reach(const std::vector<std::string>& scripts, const std::string& extension,
                   const std::string& version);

}  // namespace waitlab::sim::live
