#include <filesystem>
#include <sstream>

#include "cli/campaign_flags.h"
#include "report/builders.h"
#include "sim/reproducer/reproducer.h"
#include "sim/scenario/parse.h"

namespace waitlab::cli {
namespace {

struct ExportFlags {
  std::string path;
  std::string folder;
  bool has_tap_test = false;
  HostFlags host;
};

// The run's report, which for a scenario with a schedule has every step.
std::string steps_of(const sim::Scenario& scenario, sim::Host& host, const ExportFlags& flags) {
  const report::RunRequest request = {
      .file_name = input_name(flags.path), .host = &host, .keeps_steps = true};
  std::ostringstream text;
  if (const auto fatal =
          flags.host.is_built_in() ? std::nullopt : try_in_isolation(scenario, request)) {
    report::print_text(*fatal, text);
  } else {
    print_text(build_run_report(scenario, request), SIZE_MAX, text);
  }
  return text.str();
}

ExitStatus export_reproducer(const ExportFlags& flags) try {
  const std::string name = input_name(flags.path);
  const sim::Scenario scenario =
      sim::parse_scenario(read_file(flags.path, sim::kScenarioBytesMax), name);
  if (flags.folder.empty() ||
      (std::filesystem::exists(flags.folder) && (!std::filesystem::is_directory(flags.folder) ||
                                                 !std::filesystem::is_empty(flags.folder)))) {
    throw InputError("--out: " + in_quotes(flags.folder) + " must be a new or empty folder");
  }
  const std::unique_ptr<sim::Host> host = flags.host.make_host();
  sim::ReproducerOptions options = {.has_tap_test = flags.has_tap_test};
  if (const auto* server = dynamic_cast<sim::live::LiveHost*>(host.get()))
    options.extension = server->extension().name;
  if (!scenario.schedule.empty()) options.steps = steps_of(scenario, *host, flags);

  std::map<std::string, std::string> files;
  try {
    files = sim::make_reproducer(scenario, *HostFlags().make_host(), options);
  } catch (const InputError& error) {
    throw InputError(name, 0, error.what());
  }
  for (const auto& [file, text] : files) {
    const std::filesystem::path path = std::filesystem::path(flags.folder) / file;
    std::filesystem::create_directories(path.parent_path());
    write_file(path, text);
    std::cout << path.string() << '\n';
  }
  return ExitStatus::kSuccess;
} catch (const std::filesystem::filesystem_error& error) {
  throw InputError(error.what());
}

}  // namespace

Action export_command(CLI::App& app) {
  app.description("Write a reproducer that needs no waitlab");
  app.footer(
      "waitlab export corpus/ambiguities/a04-pipelined-parse.scn --out a04 --tap\n"
      "waitlab export waitlab-failures/no-crash-17.scn --extension my_extension --out crash");
  const auto flags = std::make_shared<ExportFlags>();
  app.add_option("SCENARIO", flags->path, "A scenario file; - is standard input")->required();
  app.add_option("--out", flags->folder, "A new or empty folder")->type_name("DIR")->required();
  app.add_flag("--tap", flags->has_tap_test, "Also write a TAP test, in PostgreSQL's own style");
  flags->host.declare(app);
  return [flags] { return export_reproducer(*flags); };
}

}  // namespace waitlab::cli
