// The checkout that was recorded beside a job holding row locks.
#include "report/explain_report.h"

#include <absl/strings/str_join.h>

#include "properties/report/support.h"
#include "report/page/page.h"

namespace waitlab::report {
namespace {

constexpr int64_t kEightMs = 8'000'000;

TEST(ExplainReport, BlamesTheRowLock) {
  const ExplainReport report = build_explain_report(corpus_trace("checkout"), kEightMs);
  EXPECT_TRUE(has_text(text_of(report, 3),
                       "53 requests took over 8ms. Lock:transactionid dominates 46 of them."));
  Document json = json_of(report, 3);
  EXPECT_EQ(json["requests"], 1257);
  EXPECT_EQ(json["slow"], 53);
  EXPECT_EQ(json["dominant"]["Lock:transactionid"], 46);

  int64_t parts_ns = json["slowest"][0]["uncovered_ns"];
  for (Document& wait : json["slowest"][0]["waits"]) parts_ns += wait["duration_ns"].get<int64_t>();
  EXPECT_EQ(parts_ns, json["slowest"][0]["latency_ns"]);
}

TEST(ExplainReport, SaysWhenNothingIsSlow) {
  EXPECT_TRUE(has_text(text_of(build_explain_report(corpus_trace("checkout"), 1'000'000'000), 3),
                       "No request took over 1s"));
}

TEST(ExplainReport, CountsLostRecords) {
  Words lines = lines_of(corpus_trace_text("checkout"));
  lines.erase(lines.begin() + 99, lines.begin() + 104);
  lines.erase(lines.begin() + 2, lines.begin() + 12);
  Trace trace = parse_trace(absl::StrJoin(lines, "\n") + '\n', "cut.csv");
  EXPECT_TRUE(has_text(text_of(build_explain_report(std::move(trace), kEightMs), 3),
                       "lost 10 records before the start of 1 backend, and 5 records in 1 gap"));
}

TEST(Perfetto, HasEveryRecordAndEverySlowRequest) {
  std::map<std::string, int> expected = {{"slow", 53}};
  for (const std::string& line : lines_of(corpus_trace_text("checkout"))) {
    const Words fields = fields_of(line);
    if (fields[4] == "transactionid") ++expected["lock"];
    if (fields[3] == "Query") ++expected["marker"];
  }
  std::ostringstream out;
  write_perfetto({build_explain_report(corpus_trace("checkout"), kEightMs)}, out);
  Document json = Document::parse(out.str());
  std::map<std::string, int> found;
  for (Document& event : json["traceEvents"]) {
    if (event["name"] == "Lock:transactionid") ++found["lock"];
    if (event["ph"] == "i") ++found["marker"];
    if (event["name"] == "slow request" && event["dur"] > 8000) ++found["slow"];
  }
  EXPECT_EQ(found, expected);
}

TEST(Perfetto, MarksAWrongChargeAndKeepsItsOwnerAsText) {
  const std::string csv =
      "seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth\n"
      "0,5000,IO,DataFileRead,4,0,0\n"
      "1,9000,IO,DataFileRead,3,0,0\n";
  const Recording recording = {
      .explained = build_explain_report(parse_trace(csv, "test.csv"), kEightMs),
      .lanes = {{{"truth"}, {{{1}, {1}}}}, {{"reference"}, {{{1}, {2, Judgement::kWrong}}}}},
      .owners = {"", "debit (execute)", "</script>\""}};
  std::ostringstream out;
  write_perfetto(recording, out);
  Document json = Document::parse(out.str());
  Words slices;
  for (Document& event : json["traceEvents"]) {
    if (event["ph"] == "X" && event["dur"] == 3) slices.push_back(event["name"]);
  }
  EXPECT_EQ(slices, (Words{"IO:DataFileRead", "debit", "WRONG: </script>\""}));
}

}  // namespace
}  // namespace waitlab::report
