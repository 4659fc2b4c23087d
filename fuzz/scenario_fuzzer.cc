// The scenario parser, and the durations in it: text is refused with a message, or it survives
// being printed and parsed again.
#include <optional>

#include "fuzz/harness.h"
#include "hooks/trace/duration.h"
#include "hooks/trace/input_error.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"

namespace waitlab::fuzz {
namespace {

void check_duration_text(std::string_view text) {
  const std::optional<int64_t> duration_ns = parse_duration_ns(text);
  require(!duration_ns || parse_duration_ns(format_duration_exact(*duration_ns)) == duration_ns,
          "a duration changes when it is printed and parsed");
}

void check_scenario_text(std::string_view text) {
  std::optional<sim::Scenario> scenario;
  try {
    scenario = sim::parse_scenario(text, "input");
  } catch (const InputError& error) {
    return require(std::string_view(error.what()).starts_with("input:"), "a refusal names no file");
  }
  const std::string printed = sim::print_scenario(*scenario);
  try {
    const sim::Scenario again = sim::parse_scenario(printed, "printed");
    require(again == *scenario, "this parses to another scenario than it printed:\n" + printed);
  } catch (const InputError& error) {
    fail(std::string(error.what()) + ", in:\n" + printed);
  }
}

}  // namespace
}  // namespace waitlab::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  waitlab::fuzz::check_duration_text(text);
  waitlab::fuzz::check_scenario_text(text);
  return 0;
}
