#include "cli/campaign_flags.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>
#include <sched.h>
#include <unistd.h>

#include <iostream>

#include "cli/foreign_code.h"
#include "report/text.h"
#include "sim/model/model_host.h"
#include "sim/scenario/profiles.h"
#include "sim/subject/loader.h"

namespace waitlab::cli {
namespace {

constexpr uint64_t kSeedMax = uint64_t{1} << 62;

bool has_shown_progress = false;

uint32_t usable_core_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

void CampaignFlags::declare(CLI::App& app, uint32_t default_job_count) {
  app.add_option("--seeds", seeds_, "The seeds to run, both ends included, or a single one")
      ->type_name("A..B");
  app.add_option("--time", time_, "Stop after this long, even if seeds are left")->type_name("30s");
  if (default_job_count != 0) job_count_ = default_job_count;
  app.add_option("--jobs", job_count_,
                 "Worker processes (default: " +
                     (job_count_ ? std::to_string(*job_count_) : "one for each core") + ")")
      ->transform(whole_number(1, 1024));
}

sim::Campaign CampaignFlags::start(uint64_t default_seed_count) const {
  sim::Campaign campaign = {.last = time_.empty() ? default_seed_count : kSeedMax,
                            .job_count = job_count_.value_or(usable_core_count()),
                            .show_progress = show_progress};
  if (!seeds_.empty()) {
    const size_t dots = seeds_.find("..");
    const std::string last = dots == std::string::npos ? seeds_ : seeds_.substr(dots + 2);
    if (!absl::SimpleAtoi(seeds_.substr(0, dots), &campaign.first) ||
        !absl::SimpleAtoi(last, &campaign.last) || campaign.first > campaign.last ||
        campaign.last > kSeedMax) {
      throw InputError("--seeds: " + in_quotes(seeds_) +
                       " is not a range such as 1..1000, within 0..2^62");
    }
  }
  if (!time_.empty()) campaign.time = duration_flag("--time", time_);
  sim::catch_interrupts();
  return campaign;
}

absl::Duration duration_flag(const char* flag, const std::string& text) {
  const int64_t duration_ns = parse_duration_ns(text).value_or(0);
  if (duration_ns > 0) return absl::Nanoseconds(duration_ns);
  throw InputError(flag + (": " + in_quotes(text)) + " is not a duration such as 30s or 500ms");
}

void show_progress_line(const std::string& line) {
  if (isatty(STDERR_FILENO) == 0) return;
  has_shown_progress = true;
  std::cerr << '\r' << line << "\033[K" << std::flush;
}

void show_progress(uint64_t done_count, const char* noun) {
  static const absl::Time began = absl::Now();
  static absl::Time shown = began;
  if (absl::Now() - shown < absl::Milliseconds(250)) return;
  shown = absl::Now();
  show_progress_line(absl::StrFormat("%s in %d s", report::count_of(done_count, noun),
                                     absl::ToInt64Seconds(shown - began)));
}

void clear_progress() {
  if (has_shown_progress) std::cerr << "\r\033[K" << std::flush;
}

void HostFlags::declare(CLI::App& app, bool can_be_live) {
  CLI::Option* subject =
      app.add_option("--subject", subject_, "Test this recorder and not the built-in one")
          ->type_name("LIB");
  app.add_option("--properties", property_libraries_, "Also check the properties in this library")
      ->type_name("LIB")
      ->allow_extra_args(false);
  if (!can_be_live) return;
  CLI::Option* extension = app.add_option("--extension", live_.build.folder,
                                          "Build this folder, and test it in a real server")
                               ->type_name("DIR")
                               ->excludes(subject);
  const auto add = [&](const char* name, auto& value, const char* type, const char* description) {
    app.add_option(name, value, description)
        ->type_name(type)
        ->allow_extra_args(false)
        ->needs(extension);
  };
  add("--pg-config", live_.build.pg_config, "FILE", "The pg_config of that server");
  add("--compiler", live_.build.compiler, "CC", "gcc or clang (default: $CC, or cc)");
  add("--cflag", live_.build.flags, "FLAG", "One more compiler flag, as in --cflag=-O0");
  add("--setting", live_.settings, "NAME=VALUE", "One more setting of the server");
}

void HostFlags::declare_debugger(CLI::App& app) {
  app.add_flag("--gdb", live_.debugs,
               "Stop the subject, or the server's failing process, under gdb");
}

std::unique_ptr<sim::Host> HostFlags::make_host() const {
  auto model = std::make_unique<sim::ModelHost>(subject_.empty() ? sim::load_subject("")
                                                                 : load_foreign_subject(subject_));
  for (const std::string& path : property_libraries_) load_foreign_properties(path);
  if (!is_live()) return model;
  sim::live::LiveOptions options = live_;
  options.model = std::move(model);
  return std::make_unique<sim::live::LiveHost>(std::move(options));
}

std::string HostFlags::subject_title(const sim::Host& host) const {
  if (is_built_in()) return "the built-in recorder";
  if (is_live())
    return "the extension " +
           in_quotes(dynamic_cast<const sim::live::LiveHost&>(host).extension().name);
  const char* name = dynamic_cast<const sim::ModelHost&>(host).subject().name;
  return "the subject " + in_quotes(name != nullptr ? name : "");
}

std::vector<std::string> HostFlags::source_folders() const {
  const std::filesystem::path home =
      (subject_.empty() ? std::filesystem::read_symlink("/proc/self/exe")
                        : std::filesystem::absolute(subject_))
          .parent_path();
  if (!subject_.empty()) return {home, home / ".."};
  return {home / "../share/waitlab", home / "../.."};
}

std::string HostFlags::words() const {
  std::string words;
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) words += flag + shell_word(value);
  };
  add(" --subject ", subject_);
  for (const std::string& path : property_libraries_) add(" --properties ", path);
  add(" --extension ", live_.build.folder);
  add(" --pg-config ", live_.build.pg_config);
  add(" --compiler ", live_.build.compiler);
  for (const std::string& flag : live_.build.flags) add(" --cflag=", flag);
  for (const std::string& setting : live_.settings) add(" --setting ", setting);
  return words;
}

CLI::Validator server_version() {
  std::vector<std::string> versions;
  versions.reserve(sim::kProfiles.size());
  for (const sim::Profile& profile : sim::kProfiles)
    versions.push_back(std::to_string(profile.version));
  return one_of(versions);
}

std::string shell_word(const std::string& text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string::npos) return text;
  return '\'' + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + '\'';
}

}  // namespace waitlab::cli
