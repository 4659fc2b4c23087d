// Reads trace files in the forms that docs/traces.md lists. Every failure is an InputError.
#pragma once

#include <memory>
#include <string_view>

#include "hooks/trace/trace.h"

namespace waitlab {

class SpooledTrace;

// Merges any number of files into one trace, without holding their text.
class TraceReader {
 public:
  TraceReader();
  ~TraceReader();

  // Ends the previous file, if any. The name is only for messages.
  void begin_file(std::string_view file_name);
  // The next bytes of that file, cut anywhere.
  void feed(std::string_view bytes);
  Trace finish() &&;

 private:
  std::unique_ptr<SpooledTrace> spooled_;
};

Trace parse_trace(std::string_view text, std::string_view file_name);

}  // namespace waitlab
