// --seeds and --time, which explore and hunt share, with Ctrl-C and the progress line.
#pragma once

#include <chrono>
#include <string>

#include "cli/command.h"

namespace waitlab::cli {

class CampaignLimits {
 public:
  void declare(CLI::App& app);
  // Checks the options, starts the clock and begins to catch Ctrl-C.
  void start(uint64_t default_seed_count);

  [[nodiscard]] uint64_t first_seed() const { return first_seed_; }
  [[nodiscard]] uint64_t last_seed() const { return last_seed_; }
  [[nodiscard]] double elapsed_seconds() const;

  // Returns false once the time is up or the user has interrupted. On a terminal, it also shows how
  // far the campaign has come.
  bool go_on(uint64_t done_count, const char* noun);
  void clear_progress();

  static bool is_interrupted();

 private:
  std::string seeds_;
  std::string time_;
  uint64_t first_seed_ = 1;
  uint64_t last_seed_ = 0;
  double limit_seconds_ = 0;
  std::chrono::steady_clock::time_point started_;
  double shown_at_seconds_ = 0;
};

// Quoted, if need be, so that a shell takes it as one word.
std::string shell_word(const std::string& text);

}  // namespace waitlab::cli
