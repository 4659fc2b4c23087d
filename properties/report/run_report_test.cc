// What `run` finds in a short scenario.
#include "properties/report/simulated.h"
#include "report/page/page.h"

namespace waitlab::report {
namespace {

constexpr const char* kPipelined = "ambiguities/a04-pipelined-parse";

// Other names, another wait, and no expectations.
std::string renamed_pipeline(const std::string& duration) {
  return corpus_scenario(kPipelined, {{"\nexpect", "\n#"},
                                      {"lookup", "<script>"},
                                      {"debit", "=1+1"},
                                      {"IO:DataFileRead 4ms", "LWLock:Mine " + duration}});
}

TEST(RunReport, MarksTheLineThatARuleGetsWrong) {
  const Words words =
      absl::StrSplit(line_with(text_of(run_of(corpus_scenario(kPipelined)), 100), "\n!"), "  ",
                     absl::SkipWhitespace());
  ASSERT_EQ(words.size(), 6U);
  EXPECT_TRUE(has_text(words[2], "IO:DataFileRead 4ms"));
  EXPECT_TRUE(has_text(words[3], "lookup (execute)"));
  EXPECT_TRUE(has_text(words[4], "debit WRONG"));
  EXPECT_TRUE(has_text(words[5], "lookup (execute)"));
}

TEST(RunReport, FollowsTheScenarioWhateverItsNamesAndDurations) {
  Document json = json_of(run_of(renamed_pipeline("1234us")));
  EXPECT_EQ(json["rules"]["reference"], (Document{{"wrong_ns", 1'234'000}, {"unknown_ns", 0}}));
  EXPECT_EQ(json["rules"]["exact"]["wrong_ns"], 0);
  Words wronged;
  for (Document& wait : json["waits"]) {
    if (wait["rules"]["reference"]["judgement"] == "wrong") wronged.push_back(wait["truth"]);
  }
  EXPECT_EQ(wronged, Words{"<script> (execute)"});
}

TEST(RunReport, HasADigestThatFollowsTheSeedAndNothingElse) {
  const auto digest = [](uint64_t seed) {
    return run_of(renamed_pipeline("1ms..9ms"), {.seed = seed}).digest;
  };
  EXPECT_EQ(digest(1), digest(1));
  EXPECT_NE(digest(1), digest(2));
}

TEST(RunReport, RewritesUnmetExpectations) {
  const std::string figure = corpus_scenario(kPipelined, {{"wrong 4ms", "wrong 5ms"}});
  EXPECT_TRUE(has_text(text_of(run_of(figure), 100), "+ expect reference wrong 4ms"));
  EXPECT_EQ(run_of(figure, {.text_to_update = figure}).updated_text, corpus_scenario(kPipelined));

  const std::string order = corpus_scenario("protocol/07-savepoints", {{"SUB+", "SUB-"}});
  EXPECT_FALSE(run_of(order).unmet.empty());
  const RunReport again = run_of(run_of(order, {.text_to_update = order}).updated_text.value());
  EXPECT_TRUE(again.unmet.empty());
  EXPECT_GT(again.met_count, 0U);
}

TEST(RunReport, HasPicturesWithTheTruthForEveryWait) {
  const RunReport report = run_of(corpus_scenario(kPipelined));
  std::ostringstream perfetto;
  write_perfetto(report.recording, perfetto);
  Document json = Document::parse(perfetto.str());
  std::vector<int> wrong_us;
  for (Document& event : json["traceEvents"]) {
    if (event["name"].get<std::string>().starts_with("WRONG: debit"))
      wrong_us.push_back(event["dur"]);
  }
  EXPECT_EQ(wrong_us, std::vector{4000});
  EXPECT_FALSE(has_text(perfetto.str(), "not judged"));

  std::ostringstream page;
  write_html(report, "", "", page);
  EXPECT_TRUE(has_text(page.str(), R"({"name":"reference","wrong_count":1,"wrong_ns":4000000,)"));
}

}  // namespace
}  // namespace waitlab::report
