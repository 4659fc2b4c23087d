#include <iostream>

#include "cli/command.h"
#include "cli/files.h"
#include "hooks/attribute/reference_rule.h"
#include "hooks/attribute/totals.h"

namespace waitlab::cli {
namespace {

class AttributeCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.name = "attribute",
            .summary = "Charge the waits in a trace to statements",
            .examples = "waitlab attribute trace.csv --rule reference --format csv"};
  }

  void declare(Options& options) override {
    options.texts("TRACE", "FILE", paths_, "Trace files, plain or gzipped; - is standard input");
    options.require("TRACE");
    options.choice("--rule", {"reference"}, rule_, "The attribution rule");
    options.choice("--format", {"csv"}, format_, "The form of the output");
  }

  ExitStatus run() override {
    const Trace trace = read_traces(paths_);
    Totals totals;
    attribute_by_reference_rule(trace, totals);
    write_totals_csv(std::move(totals).finish(), trace.names, std::cout);
    return ExitStatus::kSuccess;
  }

 private:
  std::vector<std::string> paths_;
  std::string rule_;
  std::string format_ = "csv";
};

}  // namespace

std::unique_ptr<Command> make_attribute_command() { return std::make_unique<AttributeCommand>(); }

}  // namespace waitlab::cli
