#include "sim/scenario/setting_lines.h"

#include <bit>

#include "hooks/trace/input_error.h"
#include "sim/scenario/line_reader.h"
#include "sim/scenario/profiles.h"
#include "sim/scenario/workload.h"

namespace waitlab::sim {
namespace {

void need_profile(uint32_t version) {
  if (profile_of(version) != nullptr) return;
  std::string known;
  for (const Profile& profile : kProfiles) known += ' ' + std::to_string(profile.version);
  throw InputError("the model knows only these versions:" + known);
}

void read_value(const Setting& setting, const Words& words, Scenario& scenario, bool is_at_start) {
  need_word_count(words, 2, std::string(setting.name) + " VALUE");
  Settings& values = scenario.settings;
  if (setting.needs_workload) need_workload(scenario, setting.name);
  if (setting.duration != nullptr) {
    const Duration value = values.*setting.duration = read_duration(words[1]);
    if (setting.is_fixed && value != Duration::of(value.min_ns)) {
      throw InputError(std::string(setting.name) + " cannot be random");
    }
    if (setting.duration == &Settings::run_for) {
      if (!is_at_start) throw InputError("run-for must be the first line");
      if (value.is_zero()) throw InputError("run-for cannot be 0");
    }
  } else if (!setting.words.empty()) {
    values.*setting.number = read_choice(words[1], split(setting.words, "|"), "value");
  } else {
    values.*setting.number = static_cast<uint32_t>(read_number(words[1], setting.min, setting.max));
  }
  if (!std::has_single_bit(values.ring_records)) throw InputError("not a power of two");
  need_profile(values.server_version);
}

std::string read_server_setting(const Words& words) {
  constexpr std::string_view kForm = "setting NAME=VALUE";
  std::string text = read_text(words, kForm);
  if (text.find('=') == std::string::npos) need_word_count({}, 1, kForm);
  return text;
}

}  // namespace

bool read_setting(const Words& words, Scenario& scenario, bool is_at_start) {
  const std::string first = lower_case(words[0]);
  const std::span<const Setting> all = settings();
  if (const auto found = std::ranges::find(all, first, &Setting::name); found != all.end()) {
    read_value(*found, words, scenario, is_at_start);
  } else if (first == "sample-by" || first == "untimed") {
    need_workload(scenario, first);
    first == "untimed" ? read_untimed(words, scenario) : read_sample_by(words, scenario);
  } else if (first == "setting") {
    scenario.server_settings.push_back(read_server_setting(words));
  } else if (first == "faults") {
    for (size_t i = 1; i < words.size(); ++i) {
      scenario.settings.faults |= 1U << read_choice(words[i], fault_names(), "fault");
    }
  } else if (first == "first-position") {
    need_word_count(words, 2, "first-position NUMBER");
    scenario.settings.first_position = read_number(words[1], 0, uint64_t{1} << 60);
  } else {
    return false;
  }
  return true;
}

}  // namespace waitlab::sim
