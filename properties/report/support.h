// What the tests of reports share.
#pragma once

#include <absl/strings/str_split.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "hooks/trace/trace_reader.h"

namespace waitlab::report {

using Document = nlohmann::json;
using Words = std::vector<std::string>;

inline std::string corpus_trace_path(const std::string& name) {
  return WAITLAB_CORPUS_DIR "/traces/" + name + ".csv.gz";
}

// By zlib's own reader, and not by the one under test.
inline std::string corpus_trace_text(const std::string& name) {
  gzFile file = gzopen(corpus_trace_path(name).c_str(), "r");
  std::string text;
  std::array<char, 65'536> chunk;
  for (int size; (size = gzread(file, chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), size);
  }
  EXPECT_EQ(gzclose(file), Z_OK) << name;
  return text;
}

inline Trace corpus_trace(const std::string& name) {
  return parse_trace(corpus_trace_text(name), name);
}

inline Words lines_of(const std::string& text) {
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

// For files that have no quoted field.
inline Words fields_of(const std::string& line) { return absl::StrSplit(line, ','); }

template <typename Report, typename... Limits>
std::string text_of(const Report& report, Limits... limits) {
  std::ostringstream out;
  print_text(report, limits..., out);
  return out.str();
}

template <typename Report, typename... Limits>
Document json_of(const Report& report, Limits... limits) {
  std::ostringstream out;
  print_json(report, limits..., out);
  return Document::parse(out.str());
}

// From `start` to the end of that line, or nothing.
inline std::string line_with(const std::string& text, const std::string& start) {
  const size_t begin = std::min(text.find(start), text.size());
  return text.substr(begin, text.find('\n', begin + 1) - begin);
}

inline testing::AssertionResult has_text(const std::string& whole, const std::string& part) {
  if (whole.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << part << "' in:\n" << whole.substr(0, 4000);
}

}  // namespace waitlab::report
