#include "hooks/attribute/ambiguity.h"

#include <array>

namespace waitlab {
namespace {

struct AmbiguityText {
  std::string_view name;
  std::string_view summary;
};

constexpr std::array<AmbiguityText, kAmbiguityCount> kAmbiguityTexts = {{
    {"A1", "between two statements: may be the second one's Bind or parse"},
    {"A2", "after a commit, with no Idle: may be the previous statement's cleanup"},
    {"A3", "between a commit and an abort: may be a request that failed early"},
    {"A4", "after pipelined Parses: another statement may be executing"},
    {"A5", "before an abort that follows a pause: may be a failed commit"},
    {"A6", "before a late commit: may be an interrupt served while idle"},
    {"A7", "a client read in an open statement: the backend was idle"},
    {"A8", "the last of adjacent statements before a commit: may be a deferred trigger"},
    {"A9", "inside a utility command whose start is missing"},
    {"A11", "before the first statement in the trace: its start is missing"},
}};

}  // namespace

std::string_view ambiguity_name(Ambiguity ambiguity) {
  return kAmbiguityTexts.at(static_cast<size_t>(ambiguity)).name;
}

std::string_view ambiguity_summary(Ambiguity ambiguity) {
  return kAmbiguityTexts.at(static_cast<size_t>(ambiguity)).summary;
}

}  // namespace waitlab
