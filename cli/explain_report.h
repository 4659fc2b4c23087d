// The text and JSON that `waitlab explain` prints.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "cli/statement_report.h"
#include "hooks/attribute/explanation.h"

namespace waitlab::cli {

void print_explanation(const Trace& trace, const Explanation& explanation, const Captions& captions,
                       size_t slowest_count, std::ostream& out);

void print_explanation_json(const Trace& trace, const Explanation& explanation,
                            size_t slowest_count, std::ostream& out);

// What the rings lost and which requests that left out, in a sentence or two.
std::string describe_loss(const Explanation& explanation);

struct RequestStep {
  const Row* wait = nullptr;
  const Row* marker = nullptr;  // The request's last reference marker before the wait, if any.
  int64_t offset_ns = 0;        // From the request's start to the wait's.

  // "ExecStart query 7". It says where the wait lies, which is not a claim about its owner.
  [[nodiscard]] std::string context(const NameTable& names, const Captions& captions) const;
};

struct RequestSteps {
  std::vector<RequestStep> shown;  // In the order in which they happened.
  size_t omitted_count = 0;
  int64_t omitted_ns = 0;
};

RequestSteps longest_steps(const Request& request, size_t limit);

}  // namespace waitlab::cli
