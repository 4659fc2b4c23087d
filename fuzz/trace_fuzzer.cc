// The trace reader. Text is refused with a message, or it gives a trace that does not depend on how
// the text was cut into chunks, and that survives being written, replayed and analysed.
#include <algorithm>
#include <optional>
#include <sstream>

#include "fuzz/analyses.h"
#include "fuzz/harness.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_reader.h"
#include "hooks/trace/trace_writer.h"

namespace waitlab::fuzz {
namespace {

std::optional<Trace> read_in_chunks(std::string_view text, size_t chunk_bytes) {
  try {
    TraceReader reader;
    reader.begin_file("input");
    for (size_t at = 0; at < text.size(); at += chunk_bytes) {
      // A copy, so that ASan sees a read past the chunk's end, or of a chunk that has gone.
      const std::string_view part = text.substr(at, chunk_bytes);
      const std::vector<char> chunk(part.begin(), part.end());
      reader.feed({chunk.data(), chunk.size()});
    }
    return std::move(reader).finish();
  } catch (const InputError& error) {
    require(std::string_view(error.what()).starts_with("input:"), "a refusal names no file");
    return std::nullopt;
  }
}

// Names are compared by their text, since each trace numbers them in its own order.
bool have_same_rows(const Trace& a, const Trace& b) {
  const auto same_row = [&](Row in_a, const Row& in_b) {
    const EventName& name = a.names[in_a.name];
    in_a.name = in_b.name;
    return in_a == in_b && name.type == b.names[in_b.name].type &&
           name.event == b.names[in_b.name].event;
  };
  const auto same_backend = [&](const BackendTrace& in_a, const BackendTrace& in_b) {
    return in_a.pid == in_b.pid && std::equal(in_a.rows.begin(), in_a.rows.end(), in_b.rows.begin(),
                                              in_b.rows.end(), same_row);
  };
  return std::equal(a.backends.begin(), a.backends.end(), b.backends.begin(), b.backends.end(),
                    same_backend);
}

void check_round_trip(const Trace& trace) {
  std::ostringstream csv;
  write_trace_csv(trace, csv);
  try {
    require(have_same_rows(trace, parse_trace(csv.str(), "written")),
            "this reads as other rows than were written:\n" + csv.str());
  } catch (const InputError& error) {
    fail(std::string(error.what()) + ", in:\n" + csv.str());
  }
}

void check_trace_text(std::string_view text) {
  const std::optional<Trace> trace = read_in_chunks(text, text.size());
  const std::optional<Trace> in_pieces = read_in_chunks(text, 1 + text.size() % 61);
  require(trace.has_value() == in_pieces.has_value(), "chunking decides whether text is refused");
  if (!trace) return;
  require(have_same_rows(*trace, *in_pieces), "chunking changes the rows");
  check_round_trip(*trace);
  require(have_same_rows(*trace, linked_host().replay(*trace, 1 << 20)), "replay changes the rows");
  check_analyses(*trace);
}

}  // namespace
}  // namespace waitlab::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  waitlab::fuzz::check_trace_text({reinterpret_cast<const char*>(data), size});
  return 0;
}
