#include "report/page/steps.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <filesystem>
#include <fstream>

#include "report/json.h"

namespace waitlab::report {
namespace {

constexpr size_t kLastStepsShown = 3000;
constexpr size_t kStaleLoadsShown = 500;
constexpr size_t kSourceBytesMax = 160;

// `site` is FILE:LINE.
std::string source_text(const std::string& site) {
  const size_t colon = site.rfind(':');
  const std::string path = site.substr(0, colon);
  int number = 0;
  std::error_code ignored;
  if (!absl::SimpleAtoi(site.substr(colon + 1), &number)) return "";
  if (!std::filesystem::is_regular_file(path, ignored)) return "";
  std::ifstream file(path);
  std::string line;
  while (number > 0 && std::getline(file, line)) --number;
  return number == 0 ? std::string(absl::StripAsciiWhitespace(line).substr(0, kSourceBytesMax))
                     : "";
}

// For each step that is shown, its place among those.
std::map<size_t, size_t> choose_steps(const std::vector<RunReport::Step>& steps) {
  std::map<size_t, size_t> places;
  size_t stale_count = 0;
  for (size_t index = steps.size(); index-- > 0;) {
    const RunReport::Step& step = steps[index];
    const bool is_wanted = step.is_stale && ++stale_count <= kStaleLoadsShown;
    if (!is_wanted && steps.size() - index > kLastStepsShown) continue;
    places.emplace(index, 0);
    if (step.is_stale && step.store) places.emplace(*step.store, 0);
  }
  size_t place = 0;
  for (auto& entry : places) entry.second = place++;
  return places;
}

}  // namespace

Json steps_json(const std::vector<RunReport::Step>& steps) {
  const std::map<size_t, size_t> places = choose_steps(steps);
  StringTable processes;
  StringTable sites;
  Json rows = Json::array();
  size_t next = 0;
  for (const auto& [index, place] : places) {
    const RunReport::Step& step = steps[index];
    Json& row = rows.emplace_back(Json{{"process", processes.index_of(step.who)},
                                       {"number", step.number},
                                       {"what", step.what},
                                       {"site", sites.index_of(step.source_line)},
                                       {"skipped", index - std::exchange(next, index + 1)}});
    if (step.is_stale) row["stale"] = true;
    if (step.is_stale && step.store && places.contains(*step.store))
      row["store"] = places.at(*step.store);
  }
  const auto site_json = [](const std::string& it) { return Json::array({it, source_text(it)}); };
  return {{"processes", processes.strings()},
          {"sites", json_list(sites.strings(), site_json)},
          {"line_count", steps.size()},
          {"stale_count", std::ranges::count(steps, true, &RunReport::Step::is_stale)},
          {"rows", std::move(rows)}};
}

}  // namespace waitlab::report
