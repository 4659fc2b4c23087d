#include <iostream>

#include "cli/attribute_report.h"
#include "cli/command.h"
#include "cli/files.h"
#include "hooks/attribute/reference_rule.h"
#include "hooks/trace/input_error.h"

namespace waitlab::cli {
namespace {

class AttributeCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.name = "attribute",
            .summary = "Charge the waits in a trace to statements",
            .examples =
                "waitlab attribute trace.csv\n"
                "waitlab attribute poll-*.csv.gz --rule reference --format csv"};
  }

  void declare(Options& options) override {
    options.texts("TRACE", "", paths_, "Trace files, plain or gzipped; - is standard input");
    options.require("TRACE");
    options.choice("--rule", {"reference", "exact"}, rule_,
                   "The rule (default: exact if the trace has its markers)");
    options.choice("--format", {"text", "json", "csv"}, format_, "The form of the output");
    options.number("--top", 0, UINT32_MAX, top_,
                   "As text, show the N longest of each list; 0 shows all");
  }

  ExitStatus run() override {
    const Trace trace = read_traces(paths_);
    const AttributionRule rule = choose_rule(trace);
    if (format_ == "csv") {
      Totals totals;
      if (rule == AttributionRule::kExact) {
        attribute_by_exact_rule(trace, totals);
      } else {
        attribute_by_reference_rule(trace, totals);
      }
      write_totals_csv(std::move(totals).finish(), trace.names, std::cout);
      return ExitStatus::kSuccess;
    }

    AttributeReport report{.trace = trace,
                           .attribution = attribute_trace(trace, rule),
                           .rule_was_requested = !rule_.empty()};
    if (rule == AttributionRule::kReference) report.patterns.emplace(trace);
    if (format_ == "json") {
      print_attribute_json(report, std::cout);
    } else {
      print_attribute_text(report, top_ == 0 ? SIZE_MAX : top_, std::cout);
    }
    return ExitStatus::kSuccess;
  }

 private:
  [[nodiscard]] AttributionRule choose_rule(const Trace& trace) const {
    if (rule_ == "reference") return AttributionRule::kReference;
    const AttributionRule best = best_rule_for(trace);
    if (rule_.empty() || best == AttributionRule::kExact) return best;
    if (trace.backends.empty()) return AttributionRule::kExact;
    throw InputError(input_name(paths_.front()), 0,
                     "the exact rule needs the scope and link columns, which waitlab's recorder "
                     "writes and the reference patch does not; use --rule reference");
  }

  std::vector<std::string> paths_;
  std::string rule_;
  std::string format_ = "text";
  uint64_t top_ = 30;
};

}  // namespace

std::unique_ptr<Command> make_attribute_command() { return std::make_unique<AttributeCommand>(); }

}  // namespace waitlab::cli
