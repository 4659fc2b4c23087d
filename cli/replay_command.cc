#include <bit>

#include "cli/command.h"
#include "hooks/trace/trace_writer.h"
#include "report/replay_report.h"
#include "sim/model/model_host.h"
#include "sim/subject/loader.h"

namespace waitlab::cli {
namespace {

struct ReplayFlags {
  std::vector<std::string> paths;
  uint32_t ring_records = 131072;
  std::string format;
};

ExitStatus replay(const ReplayFlags& flags) {
  if (!std::has_single_bit(flags.ring_records)) {
    throw InputError("--ring-records must be a power of two, such as " +
                     std::to_string(std::bit_ceil(flags.ring_records)));
  }
  report::ReplayReport found = {.given = read_traces(flags.paths)};
  found.held = sim::ModelHost(sim::load_subject("")).replay(found.given, flags.ring_records);
  if (flags.format == "csv") write_trace_csv(found.held, std::cout);
  if (flags.format == "json") print_json(found, std::cout);
  if (flags.format == "text") print_text(found, std::cout);
  return ExitStatus::kSuccess;
}

}  // namespace

Action replay_command(CLI::App& app) {
  app.description("Feed a trace through the hooks and ring, and print what the rings then hold");
  app.footer(
      "waitlab replay trace.csv --format csv\n"
      "waitlab replay trace.csv --ring-records 64");
  const auto flags = std::make_shared<ReplayFlags>();
  add_traces(app, flags->paths);
  app.add_option("--ring-records", flags->ring_records, "Each ring's size, a power of two")
      ->transform(whole_number(1, 1 << 24));
  add_format(app, flags->format, /*has_csv=*/true);
  return [flags] { return replay(*flags); };
}

}  // namespace waitlab::cli
