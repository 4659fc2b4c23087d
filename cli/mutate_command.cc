#include <iostream>

#include "cli/campaign_flags.h"
#include "report/mutate_report.h"

namespace waitlab::cli {
namespace {

constexpr size_t kReasonsBytesMax = size_t{16} << 20;

struct MutateFlags {
  std::string folder;
  std::string build_command;
  sim::mutate::MutateOptions options;
  CampaignFlags campaign;
  std::string format;
  HostFlags host;
};

ExitStatus mutate(const MutateFlags& flags, bool has_seeds) {
  if (flags.folder.empty() && !flags.host.is_live())
    throw InputError("name a subject's FOLDER, or an --extension; see waitlab mutate --help");
  sim::mutate::MutateOptions options = flags.options;
  options.recipe = flags.host.is_live()
                       ? sim::mutate::extension_recipe(flags.host.live_options())
                       : sim::mutate::subject_recipe(flags.folder, flags.build_command);
  const bool has_reasons = !options.reasons_file.empty();
  if (has_reasons) options.reasons_text = read_file(options.reasons_file, kReasonsBytesMax);

  // --time never bounds one search, whose verdict must not depend on the machine.
  const uint64_t default_seed_count = flags.host.is_live() ? 500 : 10'000;
  sim::Campaign campaign = flags.campaign.start(default_seed_count);
  if (!has_seeds) campaign.last = default_seed_count;
  const report::MutateReport found = {sim::mutate::try_mutants(campaign, options), has_reasons,
                                      sim::is_interrupted()};
  clear_progress();
  flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  return found.passes() ? ExitStatus::kSuccess : ExitStatus::kCheckFailed;
}

}  // namespace

Action mutate_command(CLI::App& app) {
  app.description("Put small bugs into a copy of your code, and list those that explore misses");
  app.footer(
      "waitlab mutate ~/src/my_recorder\n"
      "waitlab mutate ~/src/my_recorder --sample 100 --reasons survivors.txt\n"
      "waitlab mutate ~/src/my_recorder --build 'make && cp mine.so \"$WAITLAB_LIBRARY\"'\n"
      "waitlab mutate --extension ~/src/my_extension --only ring.c");
  const auto flags = std::make_shared<MutateFlags>();
  sim::mutate::MutateOptions& options = flags->options;
  app.add_option("FOLDER", flags->folder, "The C or C++ sources of a subject");
  app.add_option("--build", flags->build_command,
                 "Run this in the copy, to write $WAITLAB_LIBRARY (default: compile every file)")
      ->type_name("COMMAND");
  app.add_option("--only", options.prefixes, "Only mutants whose name begins so, as with a file")
      ->type_name("TEXT")
      ->allow_extra_args(false)
      ->default_str("");
  app.add_option("--sample", options.sample_size, "Try only this many of them")
      ->transform(whole_number(1, UINT32_MAX))
      ->default_str("");
  app.add_option("--sample-seed", options.sample_seed, "Decides which those are")
      ->transform(whole_number(0, UINT32_MAX))
      ->needs("--sample");
  app.add_option("--reasons", options.reasons_file, "Fail unless this explains every survivor")
      ->type_name("FILE");
  flags->campaign.declare(app);
  const CLI::Option* seeds = app.get_option("--seeds")->description(
      "Search each mutant with these (default: 1..10000, or 1..500 for an extension)");
  app.get_option("--time")->description("Try mutants for this long, even if some are left");
  add_format(app, flags->format);
  flags->host.declare(app);
  app.remove_option(app.get_option("--subject"));
  app.get_option("--extension")->excludes("FOLDER", "--build");
  return [flags, seeds] { return mutate(*flags, !seeds->empty()); };
}

}  // namespace waitlab::cli
