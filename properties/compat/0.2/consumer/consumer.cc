// An outside program: records one wait, and attributes a trace.
#include <array>
#include <iostream>
#include <sstream>

#include "hooks/attribute/reference_rule.h"
#include "hooks/attribute/totals.h"
#include "hooks/record/recorder.h"
#include "hooks/trace/trace_reader.h"

namespace {

bool records_a_wait() {
  using waitlab::record::Collector;
  Collector* collector = Collector::create(
      {.slot_count = 1, .ring_capacity = 8, .max_tranches = 16, .io_bucket_count = 16});
  volatile uint32_t wait_word = 0;
  const waitlab_server_state state{};
  waitlab::record::Recorder recorder(*collector, {0, {1, 1}, 1, &wait_word, &state});
  recorder.set_level(WAITLAB_TRACE);
  recorder.safe_point();
  recorder.wait_point().start(WAITLAB_CLIENT_READ);
  recorder.wait_point().end();
  recorder.exit();

  std::array<waitlab_record, 8> records{};
  waitlab_trace_read read = {.records = records.data(), .record_capacity = records.size()};
  collector->slot(0).ring.read({}, read);
  Collector::destroy(collector);
  return read.record_count == 1 && records[0].detail == WAITLAB_CLIENT_READ;
}

bool attributes_a_trace() {
  const waitlab::Trace trace = waitlab::parse_trace(
      "owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth\n"
      "7,0,1000,Query,ExecStart,0,42,0\n"
      "7,1,9000,IO,DataFileRead,5,0,0\n",
      "example");
  waitlab::Totals totals;
  waitlab::attribute_by_reference_rule(trace, totals);
  std::ostringstream csv;
  waitlab::write_totals_csv(std::move(totals).finish(), trace.names, csv);
  return csv.str().ends_with("7,0,0,42,statement,IO,DataFileRead,1,5\n");
}

}  // namespace

int main() {
  try {
    return records_a_wait() && attributes_a_trace() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
