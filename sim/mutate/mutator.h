// Makes every small edit of a few kinds to a file of C or C++. docs/mutants.md lists them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace waitlab::sim::mutate {

struct Edit {
  // No line changes its number, so __LINE__ stays as it was.
  [[nodiscard]] std::string applied_to(std::string source) const;

  size_t offset = 0;
  std::string old_text;
  std::string new_text;
};

enum class Kind : uint8_t { kOperator, kConstant, kCondition, kStatement, kOrder, kBarrier };
inline constexpr std::array kKindNames = {"operator",  "constant", "condition",
                                          "statement", "order",    "barrier"};

struct Mutant {
  // "ring.c append: head [-+-]{+-+} 1;". It is unique, and outlasts edits to other lines.
  std::string name;
  std::string file;
  size_t line = 0;
  Kind kind = Kind::kOperator;
  Edit edit;
  // An edit at the same place that is sure to show in the build, unless that code is left out.
  Edit tracer;
};

// In order of position.
std::vector<Mutant> mutants_of(const std::string& file, std::string_view source);

// The `count` whose names hash lowest, in their old order. So a larger sample holds a smaller one,
// and a change to the code changes little of either.
std::vector<Mutant> sample_of(std::vector<Mutant> mutants, size_t count, uint64_t seed);

}  // namespace waitlab::sim::mutate
