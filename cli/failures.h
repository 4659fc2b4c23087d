// Failures as files: how explore and prove save them, and how run knows one when it sees it.
#pragma once

#include "cli/campaign_flags.h"
#include "report/campaign_reports.h"

namespace waitlab::cli {

// --ignore, --out, --no-shrink and --html.
class FailureFlags {
 public:
  void declare(CLI::App& app);
  // Call it once the user's properties are loaded. The result points to this object.
  [[nodiscard]] std::function<bool(const std::string&)> counts(
      const std::vector<std::string>& inputs) const;
  [[nodiscard]] std::string words() const;

  // The file's name is the property's and `label`.
  [[nodiscard]] report::SearchFailure shrink_and_save(sim::Failure failure,
                                                      const std::string& label,
                                                      const HostFlags& flags, sim::Host& host,
                                                      const sim::Campaign& campaign) const;
  void draw(const report::SearchFailure& failure, const HostFlags& flags, sim::Host& host) const;

 private:
  std::vector<std::string> ignored_;
  std::string folder_ = "waitlab-failures";
  bool no_shrink_ = false;
  std::string html_;
};

// A scenario file whose heading says what failed, and in which subject.
std::string failure_text(sim::Failure failure, const HostFlags& flags, sim::Host& host);

// Whether a scenario's text has that heading, or the first release's.
bool is_saved_failure(std::string_view text);

// A saved failure that no longer fails as it stands shows nothing by that.
struct SecondLook {
  std::string notice;                     // Empty if there was no need for one.
  std::optional<sim::Scenario> scenario;  // With a schedule that does fail.
  bool is_of_another_subject = false;
};
SecondLook look_again(const sim::Scenario& scenario, std::string_view text, const HostFlags& flags,
                      sim::Host& host);

}  // namespace waitlab::cli
