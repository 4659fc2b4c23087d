// The pictures of a simulated run: what the scenario and the truth add to a trace's own page.
#pragma once

#include "cli/page/page.h"
#include "cli/run_report.h"

namespace waitlab::cli {

Captions captions_of(const sim::Scenario& scenario, const sim::Run& run);

// The truth and each rule's answer. The page may show a longer run that begins like the report's;
// its later waits are "<not judged>". The report must outlive the lanes.
std::vector<OwnerLane> owner_lanes_of(const RunReport& report);

// One for each cell that counted anything.
void add_io_histograms(Page& page, uint32_t backend_type, std::span<const waitlab_io_cell> cells,
                       uint32_t bucket_count);

// Empty paths are skipped.
struct OutputPaths {
  std::string trace;
  std::string html;
  std::string perfetto;

  [[nodiscard]] bool has_pictures() const { return !html.empty() || !perfetto.empty(); }
  [[nodiscard]] int standard_output_count() const {
    return int{trace == "-"} + int{html == "-"} + int{perfetto == "-"};
  }
};

void write_trace(const OutputPaths& paths, const Trace& trace);
void write_pictures(const OutputPaths& paths, const Page& page);

// For a short scenario.
void write_run_pictures(const OutputPaths& paths, const RunReport& report,
                        const std::string& title);

}  // namespace waitlab::cli
