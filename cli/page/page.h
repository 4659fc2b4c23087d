// Pictures of a trace: a self-contained HTML page, and a trace for the Perfetto viewer.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cli/statement_report.h"
#include "hooks/attribute/explanation.h"

namespace waitlab::cli {

// A strip under each backend's waits that names their owners: the truth, or one rule's answer.
struct OwnerLane {
  enum class Mark : uint8_t { kNone, kUnknown, kWrong };
  struct Answer {
    std::string owner;  // Equal names get equal colours in every lane.
    Mark mark = Mark::kNone;
  };

  std::string name;
  // Called for waits only, in any order and repeatedly, with references into Page::trace.
  std::function<Answer(const BackendTrace& backend, const Row& wait)> answer;
};

struct PageHistogram {
  struct Bin {
    int64_t lower_ns = 0;  // It ends where the next begins.
    uint64_t count = 0;
  };

  std::string title;
  std::vector<Bin> bins;
};

struct Page {
  std::string title;
  const Trace& trace;
  const Explanation& explanation;

  // The rest is optional: a simulated run knows it, a trace file does not.
  Captions captions;
  std::vector<OwnerLane> lanes;
  std::vector<PageHistogram> io_histograms;
};

inline constexpr size_t kPageBytesMax = 9'000'000;

// Every figure covers the whole trace. To stay within kPageBytesMax, the timeline of a large trace
// has single records only around wrong charges and the slowest requests, and the page says so.
std::string render_html(const Page& page);

// Every record, in the Trace Event JSON format.
void write_perfetto_file(const std::string& path, const Page& page);

}  // namespace waitlab::cli
