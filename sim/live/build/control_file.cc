#include "sim/live/build/control_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <filesystem>
#include <set>

#include "hooks/trace/input_error.h"

namespace waitlab::sim::live {
namespace {

// Returns false if a quotation does not end.
bool take_setting_value(absl::string_view text, std::string& value) {
  if (!absl::ConsumePrefix(&text, "'")) {
    value = std::string(text.substr(0, text.find_first_of(" \t#")));
    return true;
  }
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escapes = i + 1 < text.size() && (text[i] == '\\' || text.substr(i, 2) == "''");
    if (!escapes && text[i] == '\'') return true;
    value += text[escapes ? ++i : i];
  }
  return false;
}

}  // namespace

ControlFile ControlFile::parse(std::string_view text, std::string_view name) {
  ControlFile control;
  size_t line_number = 0;
  for (absl::string_view line : absl::StrSplit(std::string(text), '\n')) {
    ++line_number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line[0] == '#') continue;
    const absl::string_view key = line.substr(0, line.find_first_of(" \t="));
    line = absl::StripLeadingAsciiWhitespace(line.substr(key.size()));
    line = absl::StripLeadingAsciiWhitespace(absl::StripPrefix(line, "="));
    std::string value;
    if (line.empty() || !take_setting_value(line, value)) {
      throw InputError(name, line_number, "expected a line such as default_version = '1.0'");
    }
    if (key == "default_version") control.default_version = value;
    if (key == "module_pathname") {
      const std::string file = std::filesystem::path(value).filename();
      control.library = std::string(absl::StripSuffix(file, ".so"));
    }
    if (key == "requires") {
      control.required = absl::StrSplit(value, absl::ByAnyChar(", \t\""), absl::SkipEmpty());
    }
  }
  return control;
}

bool scripts_reach(const std::vector<std::string>& scripts, const std::string& extension,
                   const std::string& version) {
  std::set<std::string> reached;
  for (size_t count = SIZE_MAX; count != reached.size();) {
    count = reached.size();
    for (const std::string& script : scripts) {
      const std::vector<std::string> parts =
          absl::StrSplit(absl::StripSuffix(script, ".sql"), "--");
      if (parts[0] != extension) continue;
      if (parts.size() == 2 || (parts.size() == 3 && reached.contains(parts[1]))) {
        reached.insert(parts.back());
      }
    }
  }
  return reached.contains(version);
}

}  // namespace waitlab::sim::live
