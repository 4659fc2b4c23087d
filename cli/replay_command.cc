#include <bit>
#include <iostream>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/json.h"
#include "cli/table.h"
#include "hooks/trace/duration.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_writer.h"
#include "sim/replay/replay.h"

namespace waitlab::cli {
namespace {

void print_rings_text(const Trace& given, const Trace& held) {
  for (size_t index = 0; index < held.backends.size(); ++index) {
    const BackendTrace& backend = held.backends[index];
    const size_t fed_count = given.backends[index].rows.size();
    std::cout << "pid " << backend.pid << ": " << count_of(fed_count, "record") << " written, "
              << format_count(fed_count - backend.rows.size()) << " overwritten\n";
    Table table({{"seq", Align::kRight},
                 {"timestamp_ns", Align::kRight},
                 {"event"},
                 {"duration", Align::kRight},
                 {"query_id", Align::kRight},
                 {"depth", Align::kRight}});
    for (const Row& row : backend.rows) {
      table.add_row({std::to_string(row.seq), std::to_string(row.timestamp_ns),
                     held.names[row.name].label(), row.is_wait() ? format_duration(row.value) : "",
                     row.query_id() != 0 ? std::to_string(row.value) : "",
                     row.depth != 0 ? std::to_string(row.depth) : ""});
    }
    table.print(std::cout, "  ");
  }
}

void print_rings_json(const Trace& given, const Trace& held) {
  Json backends = Json::array();
  for (size_t index = 0; index < held.backends.size(); ++index) {
    const BackendTrace& backend = held.backends[index];
    Json records = Json::array();
    for (const Row& row : backend.rows) {
      records.push_back({{"seq", row.seq},
                         {"timestamp_ns", row.timestamp_ns},
                         {"wait_event_type", held.names[row.name].type},
                         {"wait_event", held.names[row.name].event},
                         {"duration_ns", row.duration_ns()},
                         {"query_id", row.query_id()},
                         {"depth", row.depth}});
    }
    backends.push_back({{"owner_pid", backend.pid},
                        {"overwritten", given.backends[index].rows.size() - backend.rows.size()},
                        {"records", std::move(records)}});
  }
  print_json({{"backends", std::move(backends)}});
}

class ReplayCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {
        .name = "replay",
        .summary = "Feed a trace through the hooks and ring, and print what the rings then hold",
        .examples =
            "waitlab replay trace.csv --format csv\n"
            "waitlab replay trace.csv --ring-records 64"};
  }

  void declare(Options& options) override {
    options.texts("TRACE", "", paths_, "Trace files, plain or gzipped; - is standard input");
    options.require("TRACE");
    options.number("--ring-records", 1, 1 << 24, ring_records_, "Each ring's size, a power of two");
    options.choice("--format", {"text", "json", "csv"}, format_, "The form of the output");
  }

  ExitStatus run() override {
    if (!std::has_single_bit(ring_records_)) {
      throw InputError("--ring-records must be a power of two, such as " +
                       std::to_string(std::bit_ceil(ring_records_)));
    }
    const Trace given = read_traces(paths_);
    const Trace held = sim::replay_trace(given, static_cast<uint32_t>(ring_records_));
    if (format_ == "csv") {
      write_trace_csv(held, std::cout);
    } else if (format_ == "json") {
      print_rings_json(given, held);
    } else {
      print_rings_text(given, held);
    }
    return ExitStatus::kSuccess;
  }

 private:
  std::vector<std::string> paths_;
  uint64_t ring_records_ = 131072;
  std::string format_ = "text";
};

}  // namespace

std::unique_ptr<Command> make_replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace waitlab::cli
