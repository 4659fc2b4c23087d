#include "cli/campaign_limits.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "report/text.h"

namespace waitlab::cli {
namespace {

constexpr uint64_t kSeedMax = uint64_t{1} << 62;

volatile std::sig_atomic_t interrupted = 0;

// Every time, and not only the first: timeout(1) sends its signal twice.
void stop_cleanly_on(int signal) {
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void CampaignLimits::declare(CLI::App& app) {
  app.add_option("--seeds", seeds_, "The seeds to run, both ends included, or a single one")
      ->type_name("A..B");
  app.add_option("--time", time_, "Stop after this long, even if seeds are left")->type_name("30s");
}

void CampaignLimits::start(uint64_t default_seed_count) {
  last_seed_ = time_.empty() ? default_seed_count : kSeedMax;
  if (!seeds_.empty()) {
    const size_t dots = seeds_.find("..");
    const std::string last = dots == std::string::npos ? seeds_ : seeds_.substr(dots + 2);
    if (!absl::SimpleAtoi(seeds_.substr(0, dots), &first_seed_) ||
        !absl::SimpleAtoi(last, &last_seed_) || first_seed_ > last_seed_ || last_seed_ > kSeedMax) {
      throw InputError("--seeds: " + in_quotes(seeds_) +
                       " is not a range such as 1..1000, within 0..2^62");
    }
  }
  if (!time_.empty()) {
    const std::optional<int64_t> limit_ns = parse_duration_ns(time_);
    if (!limit_ns || *limit_ns <= 0) {
      throw InputError("--time: " + in_quotes(time_) + " is not a duration such as 30s or 500ms");
    }
    limit_seconds_ = static_cast<double>(*limit_ns) / 1e9;
  }
  started_ = std::chrono::steady_clock::now();
  stop_cleanly_on(SIGINT);
  stop_cleanly_on(SIGTERM);
}

double CampaignLimits::elapsed_seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
}

bool CampaignLimits::go_on(uint64_t done_count, const char* noun) {
  const double seconds = elapsed_seconds();
  if (seconds - shown_at_seconds_ >= 0.25 && isatty(STDERR_FILENO) != 0) {
    shown_at_seconds_ = seconds;
    std::cerr << absl::StrFormat("\r%s in %.0f s\033[K", report::count_of(done_count, noun),
                                 seconds)
              << std::flush;
  }
  return !is_interrupted() && (limit_seconds_ == 0 || seconds < limit_seconds_);
}

void CampaignLimits::clear_progress() {
  if (shown_at_seconds_ != 0) std::cerr << "\r\033[K" << std::flush;
}

bool CampaignLimits::is_interrupted() { return interrupted != 0; }

std::string shell_word(const std::string& text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string::npos) return text;
  return '\'' + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + '\'';
}

}  // namespace waitlab::cli
