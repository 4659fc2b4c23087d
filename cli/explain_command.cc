#include <iostream>

#include "cli/command.h"
#include "cli/explain_report.h"
#include "cli/files.h"
#include "cli/page/page.h"
#include "hooks/trace/duration.h"
#include "hooks/trace/input_error.h"

namespace waitlab::cli {
namespace {

class ExplainCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.name = "explain",
            .summary = "Rebuild the requests in a trace and say what made the slow ones slow",
            .examples =
                "waitlab explain trace.csv --over 8ms\n"
                "waitlab explain poll-*.csv.gz --html report.html"};
  }

  void declare(Options& options) override {
    options.texts("TRACE", "", paths_, "Trace files, plain or gzipped; - is standard input");
    options.require("TRACE");
    options.text("--over", "DURATION", over_, "A request that takes longer is slow");
    options.number("--slowest", 0, UINT32_MAX, slowest_count_,
                   "Show the N slowest requests, wait by wait");
    options.choice("--format", {"text", "json"}, format_, "The form of the output");
    options.text("--html", "OUT", html_path_, "Also write a self-contained page with a timeline");
    options.text("--perfetto", "OUT", perfetto_path_, "Also write a trace for the Perfetto viewer");
  }

  ExitStatus run() override {
    const std::optional<int64_t> over_ns = parse_duration_ns(over_);
    if (!over_ns) {
      throw InputError("--over takes a duration in ns, us, ms or s, such as 8ms, not " +
                       in_quotes(over_));
    }
    if (html_path_ == "-" && perfetto_path_ == "-") {
      throw InputError("only one of --html and --perfetto can go to standard output");
    }
    refuse_to_overwrite(html_path_, paths_);
    refuse_to_overwrite(perfetto_path_, paths_);

    const Trace trace = read_traces(paths_);
    const Explanation explanation = explain_trace(trace, *over_ns);
    const Page page{.title = title(), .trace = trace, .explanation = explanation};
    if (!html_path_.empty()) write_file_atomically(html_path_, render_html(page));
    if (!perfetto_path_.empty()) write_perfetto_file(perfetto_path_, page);
    if (html_path_ == "-" || perfetto_path_ == "-") return ExitStatus::kSuccess;

    if (format_ == "json") {
      print_explanation_json(trace, explanation, slowest_count_, std::cout);
    } else {
      print_explanation(trace, explanation, Captions(), slowest_count_, std::cout);
    }
    return ExitStatus::kSuccess;
  }

 private:
  // Without folders, because the page may be passed on.
  [[nodiscard]] std::string title() const {
    const std::string first = input_name(paths_.front());
    return first.substr(first.rfind('/') + 1) +
           (paths_.size() > 1 ? " and " + std::to_string(paths_.size() - 1) + " more" : "");
  }

  std::vector<std::string> paths_;
  std::string over_ = "8ms";
  uint64_t slowest_count_ = 3;
  std::string format_ = "text";
  std::string html_path_;
  std::string perfetto_path_;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace waitlab::cli
