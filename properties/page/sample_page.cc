// sample_page REQUESTS OUT.html
//
// Writes a page with owners and I/O histograms, for 16 backends that each serve
// REQUESTS requests of 10 records. Every 50th has a slow lock wait, which one rule gets wrong.
#include <iostream>
#include <random>

#include "cli/outputs.h"
#include "report/page/page.h"

namespace waitlab::report {
namespace {

constexpr const char* kHostileName = "</script><script>document.title='run'</script><!--";

void add_sample_backend(Trace& trace, int32_t pid, int request_count) {
  std::vector<Row>& rows = trace.backends.emplace_back(BackendTrace{.pid = pid}).rows;
  std::minstd_rand random(pid);
  int64_t now_ns = 0;
  const auto add = [&](const char* type, const char* event, int64_t value) {
    Row row{.seq = static_cast<int64_t>(rows.size()), .value = value};
    row.name = trace.names.intern(type, event);
    row.kind = trace.names[row.name].kind;
    row.timestamp_ns = now_ns += 20'000 + row.duration_ns();
    rows.push_back(row);
  };
  const auto up_to = [&](uint32_t limit_ns) { return static_cast<int64_t>(random() % limit_ns); };
  for (int request = 0; request < request_count; ++request) {
    add("Query", "Idle", 0);
    add("Client", "ClientRead", up_to(4'000'000));
    add("Query", "ExecStart", 1);
    add("IO", "DataFileRead", up_to(400'000));
    add("Lock", "transactionid", request % 50 == 1 ? 9'000'000 + up_to(9'000'000) : up_to(9'000));
    add("Extension", kHostileName, up_to(200'000));
    add("Query", "ExecEnd", 1);
    add("LWLock", "WALWrite", up_to(500'000));
    add("IO", "WalSync", 300'000 + up_to(300'000));
    add("Query", "TxnCommit", 0);
  }
}

void write_sample(int request_count, const std::string& html_path) {
  Trace trace;
  for (int32_t pid = 1; pid <= 16; ++pid) add_sample_backend(trace, pid, request_count);
  Recording recording = {.explained = build_explain_report(std::move(trace), 8'000'000),
                         .lanes = {{{"truth"}}, {{"reference"}}},
                         .owners = {"", "<idle>", kHostileName, "debit"},
                         .io_histograms = {{"relation read", {{0, 5}, {8192, 20}, {16'384, 3}}}}};
  recording.explained.captions = {.backends = {{1, "<img src=x>"}}, .statements = {{1, "=1+1"}}};
  OwnerLane& rule = recording.lanes[1];
  for (const BackendTrace& backend : recording.explained.trace.backends) {
    for (OwnerLane& lane : recording.lanes) lane.answers.emplace_back();
    for (const Row& row : backend.rows) {
      const Answer truth = {recording.explained.trace.names[row.name].is_client_wait ? 1U : 3U};
      const bool is_wrong = row.duration_ns() >= 9'000'000;
      recording.lanes[0].answers.back().push_back(truth);
      rule.answers.back().push_back(is_wrong ? Answer{2, Judgement::kWrong} : truth);
      rule.wrong_count += is_wrong ? 1 : 0;
    }
  }
  cli::write_file(html_path, [&](std::ostream& out) { write_html(recording, kHostileName, out); });
}

}  // namespace
}  // namespace waitlab::report

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::invalid_argument("usage: sample_page REQUESTS OUT.html");
    waitlab::report::write_sample(std::stoi(argv[1]), argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
