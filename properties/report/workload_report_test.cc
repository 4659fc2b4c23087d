// What `run` finds in a workload, and its pictures.
#include "hooks/trace/trace_writer.h"
#include "properties/report/simulated.h"
#include "report/page/page.h"

namespace waitlab::report {
namespace {

constexpr const char* kLoad = R"(run-for 2s
sample-by type state transaction query
statement <script> update on t
  execute read
  execute lock-row t 1..5 cpu ~200us
statement =1+1 select
  execute Extension:<script> 100us
client app copies 4
  repeat every ~2ms
  run begin
  run <script>
  run =1+1
  run commit
variant <script>
untimed Lock
variant lossy
ring 16
)";

// Whether some object of the list has all these fields.
bool any_has(const Document& list, const Document& fields) {
  return std::ranges::any_of(list, [&](const Document& object) {
    Document merged = object;
    merged.update(fields, /*merge_objects=*/true);
    return merged == object;
  });
}

TEST(WorkloadReport, SetsTheVariantsSideBySide) {
  const WorkloadReport report = workload_of(kLoad);
  const std::string text = text_of(report);
  const Words names = absl::StrSplit(lines_of(text)[0], ' ', absl::SkipEmpty());
  EXPECT_EQ(names, (Words{"baseline", "<script>", "lossy"}));

  Document json = json_of(report);
  Document& variants = json["variants"];
  ASSERT_EQ(variants.size(), names.size());
  for (size_t index = 0; index < names.size(); ++index)
    EXPECT_EQ(variants[index]["name"], names[index]);
  EXPECT_TRUE(has_text(text, "digest " + json["digest"].get<std::string>()));
  EXPECT_EQ(json["rules"]["exact"]["wrong_ns"], 0);
  EXPECT_TRUE(json["rules"]["reference"]["unknown_ns"].is_number_unsigned());
  EXPECT_EQ(json["judged_ns"], 2'000'000'000);

  // Each copy also prepares its statements, in a transaction.
  Document& baseline = variants[0];
  EXPECT_EQ(baseline["clients"]["requests"].get<int>() + 4, baseline["trace"]["requests"]);
  EXPECT_EQ(baseline["trace"]["lost"]["gaps"], 0);
  EXPECT_GT(variants[2]["trace"]["lost"]["missing_records"], 0);
  const Document& groups = baseline["sampler"]["groups"];
  EXPECT_TRUE(any_has(groups, {{"query", "<script>"},
                               {"wait", "Lock:transactionid"},
                               {"state", "active"},
                               {"transaction", true},
                               {"type", "client-backend"}}));
  EXPECT_TRUE(any_has(groups, {{"state", "idle in transaction"}, {"query", nullptr}}));

  // Leaving a wait untimed changes the trace and nothing else.
  EXPECT_EQ(baseline["clients"], variants[1]["clients"]);
  EXPECT_EQ(baseline["sampler"], variants[1]["sampler"]);
  EXPECT_GT(report.variants[1].explanation.all.uncovered_ns,
            report.variants[0].explanation.all.uncovered_ns);
  EXPECT_NE(workload_of(kLoad, {}, {.seed = 1}).digest, report.digest);
}

TEST(WorkloadReport, KeepsARecordingWithoutChangingTheRun) {
  const WorkloadReport report =
      workload_of(kLoad, {"baseline"}, {.keeps_recording = true, .keeps_lanes = true});
  EXPECT_EQ(report.digest, workload_of(kLoad, {"baseline"}).digest);
  const Recording& recording = report.recording.value();

  std::ostringstream csv;
  write_trace_csv(recording.explained.trace, csv);
  EXPECT_EQ(
      build_explain_report(parse_trace(csv.str(), "load.csv"), 0).explanation.all.request_count,
      report.variants[0].explanation.all.request_count);

  std::ostringstream page;
  write_html(report, "", page);
  for (const char* text : {R"(\u003cscript>)", "client-backend: relation/normal/read",
                           "client-backend: wal/normal/fsync"}) {
    EXPECT_TRUE(has_text(page.str(), text));
  }
  std::ostringstream perfetto;
  write_perfetto(recording, perfetto);
  EXPECT_TRUE(Document::accept(perfetto.str()));
  EXPECT_TRUE(has_text(perfetto.str(), R"("name":"Extension:<script>")"));
  EXPECT_TRUE(has_text(perfetto.str(), R"("statement":"=1+1")"));
  EXPECT_FALSE(has_text(perfetto.str(), "<not judged>"));
}

}  // namespace
}  // namespace waitlab::report
