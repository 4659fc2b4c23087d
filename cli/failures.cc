#include "cli/failures.h"

#include <absl/strings/str_cat.h>

#include <filesystem>

#include "report/builders.h"
#include "report/page/page.h"
#include "report/text.h"
#include "sim/scenario/grammar.h"
#include "sim/scenario/parse.h"
#include "sim/search/reproduce.h"
#include "sim/search/shrink.h"

namespace waitlab::cli {
namespace {

constexpr std::string_view kSubjectHeading = "# Found in ";

// A name that holds no other failure.
std::string file_for(const std::string& stem, const std::string& text) {
  for (int number = 1;; ++number) {
    std::string file = stem + (number == 1 ? "" : "-" + std::to_string(number)) + ".scn";
    if (!std::filesystem::is_regular_file(file) || read_file(file, SIZE_MAX) == text) return file;
  }
}

sim::Words first_lines(std::string_view text) {
  return sim::split(text.substr(0, 2 * sim::kScenarioLineBytesMax), "\r\n");
}

bool has_subject_heading(const sim::Words& lines) {
  return lines.size() > 1 && lines[1].starts_with(kSubjectHeading);
}

// Steps and procnumbers differ between real servers, so a failure belongs to one version.
std::optional<uint32_t> real_version(const sim::Host& host) {
  const auto* server = dynamic_cast<const sim::live::LiveHost*>(&host);
  return server != nullptr ? std::optional(server->modelled_version()) : std::nullopt;
}

}  // namespace

void FailureFlags::declare(CLI::App& app) {
  app.add_option("--ignore", ignored_, "Count violations of these properties, and search on")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("PROPERTY,...");
  app.add_option("--out", folder_, "Where failures are saved")->type_name("FOLDER");
  app.add_flag("--no-shrink", no_shrink_, "Report failures as found, and save nothing");
  app.add_option("--html", html_, "Also write a page of the first failure, step by step")
      ->type_name("OUT");
}

std::function<bool(const std::string&)> FailureFlags::counts(
    const std::vector<std::string>& inputs) const {
  if (html_ == "-") throw InputError("--html takes a file, as the report goes to standard output");
  check_outputs({{"--html", html_}}, inputs);
  // Now, and not after a long search. The folder of failures is made when the first is found.
  const std::filesystem::path place = std::filesystem::path(html_).parent_path();
  const std::string made = std::filesystem::absolute(folder_).lexically_normal() / "";
  if (!place.empty() && !std::filesystem::is_directory(place) &&
      !made.starts_with((std::filesystem::absolute(place).lexically_normal() / "").string())) {
    throw InputError(html_, 0, "cannot write: there is no such folder");
  }
  std::vector<std::string_view> names;
  for (const sim::Property& property : sim::properties()) names.push_back(property.name);
  for (const std::string& name : ignored_) {
    if (std::ranges::count(names, name) != 0) continue;
    throw InputError("--ignore: there is no property " + in_quotes(name) + suggestion(name, names));
  }
  return [this](const std::string& it) { return std::ranges::count(ignored_, it) == 0; };
}

std::string FailureFlags::words() const {
  std::string words;
  for (const std::string& property : ignored_)
    words.append(" --ignore ").append(shell_word(property));
  return words;
}

report::SearchFailure FailureFlags::shrink_and_save(sim::Failure failure, const std::string& label,
                                                    const HostFlags& flags, sim::Host& host,
                                                    const sim::Campaign& campaign) const {
  if (failure.scenario.actors.empty()) return {.violation = failure.violation};
  if (!no_shrink_) failure = sim::shrink_failure(failure, host, campaign);
  clear_progress();
  report::SearchFailure found = {.violation = failure.violation,
                                 .scenario = failure_text(failure, flags, host)};
  if (no_shrink_) return found;
  found.file = file_for(absl::StrFormat("%s/%s-%s", folder_, found.violation.property, label),
                        found.scenario);
  found.run_command = "waitlab run " + shell_word(found.file) + flags.words();
  std::error_code ignored;  // Writing the file gives the better message.
  std::filesystem::create_directories(folder_, ignored);
  write_file(found.file, found.scenario);
  return found;
}

// Plays the failure again, for its steps.
void FailureFlags::draw(const report::SearchFailure& failure, const HostFlags& flags,
                        sim::Host& host) const {
  const std::string title =
      failure.file.empty() ? failure.violation.property : input_title(failure.file);
  write_file(html_, [&](std::ostream& out) {
    std::optional<report::DeathReport> death;
    if (!failure.scenario.empty()) {
      const report::RunRequest request = {.file_name = title,
                                          .host = &host,
                                          .keeps_steps = true,
                                          .source_folders = flags.source_folders()};
      const sim::Scenario scenario = sim::parse_scenario(failure.scenario, title);
      if (death = try_in_isolation(scenario, request); !death) {
        const report::RunReport again = build_run_report(scenario, request);
        if (again.findings.failure()) return write_html(again, title, failure.scenario, out);
      }
    }
    report::write_html(death.value_or(report::DeathReport{failure.violation}), title,
                       failure.scenario, out);
  });
}

std::string failure_text(sim::Failure failure, const HostFlags& flags, sim::Host& host) {
  if (const auto version = real_version(host)) failure.scenario.settings.server_version = *version;
  std::string text = sim::print_failure(failure);
  return text.insert(text.find('\n') + 1, std::string(kSubjectHeading) +
                                              report::printable(flags.subject_title(host)) + '\n');
}

bool is_saved_failure(std::string_view text) {
  const sim::Words lines = first_lines(text);
  // The first release's headings name only the property.
  return has_subject_heading(lines) || std::ranges::any_of(sim::properties(), [&](const auto& it) {
           return !lines.empty() && lines[0].starts_with("# " + it.name + ':');
         });
}

SecondLook look_again(const sim::Scenario& scenario, std::string_view text, const HostFlags& flags,
                      sim::Host& host) {
  const sim::Words lines = first_lines(text);
  const bool names_subject = has_subject_heading(lines);
  if ((!names_subject && scenario.schedule.empty()) || !sim::obstacle_to_search(scenario).empty())
    return {};
  const sim::TrialOptions options = {.host = &host, .scenario = &scenario};
  if (sim::reproduce(options, {})) return {};

  const sim::Schedule followed = host.play(scenario, {}).schedule;
  const auto was_followed = [&](const sim::Deviation& it) {
    return std::ranges::count(followed, it) != 0;
  };
  if (!is_saved_failure(text) && std::ranges::all_of(scenario.schedule, was_followed)) return {};

  SecondLook look;
  std::string own_title = report::printable(flags.subject_title(host));
  std::string saved_title(names_subject ? lines[1].substr(kSubjectHeading.size()) : own_title);
  if (const auto version = real_version(host)) {
    absl::StrAppend(&own_title, " on PostgreSQL ", *version);
    absl::StrAppend(&saved_title, " on PostgreSQL ", scenario.settings.server_version);
  }
  look.is_of_another_subject = saved_title != own_title;
  look.notice =
      look.is_of_another_subject
          ? absl::StrFormat(
                "This failure names another subject: it was found in %s, and this is %s.\n",
                saved_title, own_title)
          : "The saved schedule no longer applies: with it, this subject does not fail.\n";
  const uint32_t count = host.is_slow() ? 300 : 10'000;
  const std::optional<sim::Failure> failure = sim::reproduce(options, {.count = count});
  if (failure) look.scenario = failure->scenario;
  look.notice += failure ? "Its scenario was searched again, and the run that is shown fails.\n"
                         : "Its scenario was searched again, and " +
                               report::count_of(count, "schedule") + " pass.\n";
  return look;
}

}  // namespace waitlab::cli
