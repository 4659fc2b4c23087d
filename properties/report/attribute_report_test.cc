// The reference rule against the patch's own answers, the choice of rule, the report on ambiguous
// patterns, and names that must stay text.
#include "report/attribute_report.h"

#include <absl/strings/str_format.h>

#include <cmath>
#include <filesystem>

#include "properties/report/support.h"
#include "report/explain_report.h"

namespace waitlab::report {
namespace {

AttributeReport attributed(const std::string& csv, std::optional<AttributionRule> rule = {}) {
  const Trace trace = parse_trace(csv, "test.csv");
  TraceInMemory source(trace);
  return build_attribute_report(source, rule);
}

std::string charges_csv(const std::string& csv, AttributionRule rule) {
  std::ostringstream out;
  const Trace trace = parse_trace(csv, "test.csv");
  TraceInMemory source(trace);
  print_charges_csv(source, rule, out);
  return out.str();
}

// The patch sums doubles, so its totals are rounded to whole nanoseconds before a comparison.
std::string with_rounded_total(const std::string& line) {
  const size_t total = line.rfind(',') + 1;
  return line.substr(0, total) + std::to_string(std::llround(std::stod(line.substr(total)) * 1000));
}

TEST(ReferenceRule, EqualsThePatchsFunctionOnEveryTraceOfTheCorpus) {
  size_t file_count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(WAITLAB_CORPUS_DIR "/traces")) {
    const std::string file = entry.path().filename();
    if (!file.ends_with(".expected.csv.gz")) continue;
    ++file_count;
    const std::string name = file.substr(0, file.find('.'));
    const Words expected = lines_of(corpus_trace_text(name + ".expected"));
    const Words found = lines_of(charges_csv(corpus_trace_text(name), AttributionRule::kReference));
    ASSERT_EQ(found.size(), expected.size()) << name;
    EXPECT_EQ(found.at(0), expected.at(0)) << name;
    for (size_t line = 1; line < expected.size(); ++line) {
      ASSERT_EQ(with_rounded_total(found[line]), with_rounded_total(expected[line]))
          << file << ':' << line + 1;
    }
  }
  EXPECT_GE(file_count, 8U);
}

// The vectors' sums are exact, so there the spelling of numbers can be compared as well.
TEST(ReferenceRule, SpellsNumbersAsThePatchDoes) {
  EXPECT_TRUE(charges_csv(corpus_trace_text("vectors"), AttributionRule::kReference) ==
              corpus_trace_text("vectors.expected"));
}

// In this trace every client read that the patch charges to a statement is an A7.
TEST(AttributeReport, FindsTheClientReadsThatAnOpenPortalHides) {
  int64_t statement_ns = 0;
  int64_t client_ns = 0;
  const Words expected = lines_of(corpus_trace_text("tpcb-prepared.expected"));
  for (const std::string& line : std::span(expected).subspan(1)) {
    const Words fields = fields_of(line);
    const int64_t total_ns = fields[2].empty() ? 0 : std::llround(std::stod(fields[8]) * 1000);
    statement_ns += total_ns;
    client_ns += fields[5] == "Client" ? total_ns : 0;
  }
  ASSERT_GT(client_ns, 0);

  const AttributeReport report = attributed(corpus_trace_text("tpcb-prepared"));
  const std::string text = text_of(report, 30);
  EXPECT_TRUE(has_text(text, "Rule: reference, because the trace lacks"));
  const std::string share = absl::StrFormat(
      "%.1f%%", 100 * static_cast<double>(client_ns) / static_cast<double>(statement_ns));
  EXPECT_TRUE(has_text(line_with(text, "\n  A7 "), " " + share + " "));

  Document json = json_of(report);
  EXPECT_EQ(json["rule"], "reference");
  EXPECT_EQ(json["ambiguous"]["A7"]["total_ns"], client_ns);
  int64_t charged_ns = 0;
  for (const Document& charge : json["charges"]) {
    charged_ns += charge.value(Document::json_pointer("/ambiguous_ns/A7"), int64_t{0});
  }
  EXPECT_EQ(charged_ns, client_ns);
}

TEST(AttributeReport, KeepsNamesAsText) {
  const std::string csv =
      "owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth\n"
      "1,0,1000,Query,Idle,0,0,0\n"
      "1,1,2000,Query,ExecStart,0,5,0\n"
      "1,2,4000,Extension,=1+1,1,0,0\n"
      "1,3,9000,Extension,\033[2J\377,4,0,0\n"
      "1,4,9000,Query,TxnCommit,0,0,0\n";
  EXPECT_TRUE(has_text(charges_csv(csv, AttributionRule::kReference), ",Extension,'=1+1,"));

  const AttributeReport charges = attributed(csv);
  const ExplainReport requests = build_explain_report(parse_trace(csv, "test.csv"), 8'000'000);
  for (const std::string& text : {text_of(charges, 30), text_of(requests, 3)}) {
    EXPECT_TRUE(has_text(text, R"(Extension:\x1b[2J\xff)"));
  }
  for (Document json : {json_of(charges), json_of(requests, 3)}) {
    Document& waits = json["statements"][0]["waits"];
    ASSERT_EQ(waits.size(), 2U);
    EXPECT_EQ(waits[0]["wait"], "Extension:\033[2J\uFFFD");
    EXPECT_EQ(waits[1]["wait"], "Extension:=1+1");
  }
}

// A statement runs for 9 us, 7 of them in a read, and is cancelled.
TEST(AttributeReport, UsesTheExactRuleWhereItCan) {
  const std::string csv =
      "owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth,scope,"
      "link\n"
      "1,0,1000,Client,ClientRead,1,0,0,idle,\n"
      "1,1,2000,Query,ExecStart,0,5,0,execute,1\n"
      "1,2,9500,IO,DataFileRead,7,0,0,execute,1\n"
      "1,3,9800,Query,ErrorResponse,0,5,0,execute,1\n"
      "1,4,10000,Query,TxnAbort,0,0,0,commit,1\n"
      "1,5,10000,Query,MessageEnd,0,0,0,commit,1\n";
  const AttributeReport report = attributed(csv);
  EXPECT_TRUE(has_text(text_of(report, 30), "Rule: exact, because the trace has"));
  EXPECT_TRUE(has_text(text_of(report, 30), "query 5 (failed)"));
  EXPECT_TRUE(
      has_text(text_of(attributed(csv, AttributionRule::kReference), 30), "Rule: reference.\n"));
  EXPECT_TRUE(
      has_text(charges_csv(csv, AttributionRule::kExact), "1,1,1,5,execute,IO,DataFileRead,1,7"));
  EXPECT_TRUE(has_text(charges_csv(csv, AttributionRule::kReference),
                       "1,1,1,5,statement,IO,DataFileRead,1,7"));

  Document executions = json_of(report)["executions"];
  ASSERT_EQ(executions.size(), 1U);
  EXPECT_EQ(executions[0]["elapsed_ns"], 9000);
  EXPECT_EQ(executions[0]["uncovered_ns"], 2000);
  EXPECT_EQ(executions[0]["failed"], true);

  Document explained = json_of(build_explain_report(parse_trace(csv, "test.csv"), 8'000'000), 3);
  EXPECT_EQ(explained["rule"], "exact");
  EXPECT_EQ(explained["aborted"], 1);
  EXPECT_EQ(explained["statements"][0]["failed"], true);
}

}  // namespace
}  // namespace waitlab::report
