// The flags that choose a campaign and a host, which the commands that play scenarios share.
#pragma once

#include "cli/command.h"
#include "sim/live/host.h"
#include "sim/search/campaign.h"

namespace waitlab::cli {

// --seeds, --time and --jobs.
class CampaignFlags {
 public:
  void declare(CLI::App& app, uint32_t default_job_count = 0);
  // Checks them, and begins to catch Ctrl-C.
  [[nodiscard]] sim::Campaign start(uint64_t default_seed_count) const;

 private:
  std::string seeds_;
  std::string time_;
  std::optional<uint32_t> job_count_;
};

// On a terminal, a line on standard error. Clear it before printing anything else.
void show_progress(uint64_t done_count, const char* noun);
void show_progress_line(const std::string& line);
void clear_progress();

// What is under test.
class HostFlags {
 public:
  void declare(CLI::App& app, bool can_be_live = true);
  // It also loads the user's own properties.
  [[nodiscard]] std::unique_ptr<sim::Host> make_host() const;
  // "the built-in recorder", "the subject 'tiny ring'" or "the extension 'my_tracer'".
  [[nodiscard]] std::string subject_title(const sim::Host& host) const;
  [[nodiscard]] std::vector<std::string> source_folders() const;
  [[nodiscard]] bool debugs() const { return live_.debugs; }
  // For `run` alone.
  void declare_debugger(CLI::App& app);
  [[nodiscard]] bool is_built_in() const { return subject_.empty() && !is_live(); }
  [[nodiscard]] bool is_live() const { return !live_.build.folder.empty(); }
  [[nodiscard]] const sim::live::LiveOptions& live_options() const { return live_; }
  // To add to a command that is to test the same thing.
  [[nodiscard]] std::string words() const;

 private:
  std::string subject_;
  std::vector<std::string> property_libraries_;
  sim::live::LiveOptions live_;
};

// The value of a flag such as --time.
absl::Duration duration_flag(const char* flag, const std::string& text);

// The versions that have a profile.
CLI::Validator server_version();

// Quoted, if need be, so that a shell takes it as one word.
std::string shell_word(const std::string& text);

}  // namespace waitlab::cli
