#include "hooks/trace/trace_reader.h"

#include <utility>

#include "hooks/trace/spooled_trace.h"

namespace waitlab {

TraceReader::TraceReader() : spooled_(std::make_unique<SpooledTrace>(kSpoolInMemory)) {}

TraceReader::~TraceReader() = default;

void TraceReader::begin_file(std::string_view file_name) { spooled_->begin_file(file_name); }

void TraceReader::feed(std::string_view bytes) { spooled_->feed(bytes); }

Trace TraceReader::finish() && {
  spooled_->finish();
  return std::move(*spooled_).load();
}

Trace parse_trace(std::string_view text, std::string_view file_name) {
  TraceReader reader;
  reader.begin_file(file_name);
  reader.feed(text);
  return std::move(reader).finish();
}

}  // namespace waitlab
