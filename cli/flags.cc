#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <charconv>

#include "cli/command.h"

namespace waitlab::cli {

CLI::Validator one_of(const std::vector<std::string>& choices) {
  const std::string listed = absl::StrJoin(choices, "|");
  const auto check = [=](std::string& word) -> std::string {
    const std::string given = std::exchange(word, lower_case(word));
    if (std::ranges::find(choices, word) != choices.end()) return "";
    return "takes " + listed + ", not " + in_quotes(given) +
           suggestion(given, std::vector<std::string_view>(choices.begin(), choices.end()));
  };
  return {check, listed};
}

CLI::Validator whole_number(uint64_t min, uint64_t max) {
  const auto check = [=](std::string& text) -> std::string {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || *end != '\0' || value < min || value > max) {
      return absl::StrFormat("takes a whole number from %d to %d, not %s", min, max,
                             in_quotes(text));
    }
    text = std::to_string(value);
    return "";
  };
  return {check, "N"};
}

void add_traces(CLI::App& app, std::vector<std::string>& paths) {
  app.add_option("TRACE", paths, "Trace files, plain or gzipped; - is standard input")->required();
}

void add_format(CLI::App& app, std::string& format, bool has_csv) {
  app.add_option("--format", format = "text", "The form of the output")
      ->transform(has_csv ? one_of({"text", "json", "csv"}) : one_of({"text", "json"}));
}

void add_pictures(CLI::App& app, std::string& html_path, std::string& perfetto_path) {
  app.add_option("--html", html_path, "Also write a self-contained page with a timeline")
      ->type_name("OUT");
  app.add_option("--perfetto", perfetto_path, "Also write a trace for the Perfetto viewer")
      ->type_name("OUT");
}

}  // namespace waitlab::cli
