// sample_page REQUESTS OUT.html OUT.json
//
// Writes a page and a Perfetto trace with every optional part, for 16 backends that each serve
// REQUESTS requests of 10 records. Every 50th has a slow lock wait, which one rule gets wrong.
#include <iostream>
#include <random>

#include "cli/files.h"
#include "cli/page/page.h"

namespace waitlab::cli {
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

void write_sample(int request_count, const std::string& html_path,
                  const std::string& perfetto_path) {
  Trace trace;
  for (int32_t pid = 1; pid <= 16; ++pid) add_sample_backend(trace, pid, request_count);
  const Explanation explanation = explain_trace(trace, 8'000'000);

  const auto truth = [&](const BackendTrace&, const Row& wait) -> OwnerLane::Answer {
    if (trace.names[wait.name].is_client_wait) return {"<idle>"};
    return {"debit #" + std::to_string(wait.seq / 10)};
  };
  const auto rule = [&](const BackendTrace& backend, const Row& wait) -> OwnerLane::Answer {
    if (wait.duration_ns() >= 9'000'000) return {kHostileName, OwnerLane::Mark::kWrong};
    return truth(backend, wait);
  };
  const Page page{.title = kHostileName,
                  .trace = trace,
                  .explanation = explanation,
                  .captions = {.backends = {{1, "<img src=x>"}}, .statements = {{1, "=1+1"}}},
                  .lanes = {{"truth", truth}, {"reference", rule}},
                  .io_histograms = {{"relation read", {{0, 5}, {8192, 20}, {16'384, 3}}}}};
  write_file_atomically(html_path, render_html(page));
  write_perfetto_file(perfetto_path, page);
}

}  // namespace
}  // namespace waitlab::cli

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::invalid_argument("usage: sample_page REQUESTS OUT.html OUT.json");
    waitlab::cli::write_sample(std::stoi(argv[1]), argv[2], argv[3]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
