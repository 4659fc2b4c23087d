// What each incident of the corpus shows, read from the JSON that docs/incidents.md quotes.
#include "properties/report/simulated.h"

namespace waitlab::report {
namespace {

// The variants of an incident that runs for `length`, or for its own time.
Document incident(const std::string& name, const char* length, const Words& variants,
                  uint64_t seed = 0, const Edits& edits = {}) {
  std::string text = corpus_scenario("incidents/" + name, edits);
  const std::string own = line_with(text, "\nrun-for ");
  if (length != nullptr)
    text.replace(text.find(own), own.size(), std::string("\nrun-for ") + length);
  return json_of(workload_of(text, variants, {.seed = seed}))["variants"];
}

double figure(const Document& variant, const std::string& path) {
  return variant.at(Document::json_pointer(path));
}

double sampled_share(const Document& variant, const std::string& wait) {
  return variant.at("sampler").at("profile").value(wait, 0.0) / figure(variant, "/sampler/samples");
}

// These must hold for ten seeds, and not for one lucky one.
class IncidentForSeed : public testing::TestWithParam<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Ten, IncidentForSeed, testing::Range<uint64_t>(1, 11));

TEST_P(IncidentForSeed, TheSamplerBlamesTheWalForARowLock) {
  // The fixes are judged by the clients' latency alone, so they need no trace, which is quicker.
  const Document variants =
      incident("checkout", nullptr, {"baseline", "async-commit", "split-job"}, GetParam(),
               {{"variant async-commit\n", "variant async-commit\ncapture off\n"},
                {"variant split-job\n", "variant split-job\ncapture off\n"}});
  const Document& baseline = variants[0];
  const double wal_share =
      std::min(sampled_share(baseline, "IO:WalSync"), sampled_share(baseline, "LWLock:WALWrite"));
  for (const auto& wait : baseline["sampler"]["profile"].items()) {
    if (wait.key() == "IO:WalSync" || wait.key() == "LWLock:WALWrite") continue;
    EXPECT_LT(sampled_share(baseline, wait.key()), wal_share) << wait.key();
  }
  EXPECT_LT(sampled_share(baseline, "Lock:transactionid") + sampled_share(baseline, "Lock:tuple"),
            0.05);
  EXPECT_EQ(figure(baseline, "/trace/over_ns"), 8e6);
  EXPECT_GT(figure(baseline, "/trace/dominant/Lock:transactionid"),
            figure(baseline, "/trace/slow") / 2);

  const auto change = [&](size_t variant, const char* path) {
    return figure(variants[variant], path) / figure(baseline, path);
  };
  EXPECT_LE(change(1, "/clients/mean_ns"), 2.0 / 3);
  EXPECT_NEAR(change(1, "/clients/p999_ns"), 1, 0.2);
  EXPECT_LE(change(2, "/clients/p999_ns"), 2.0 / 3);
}

TEST_P(IncidentForSeed, OnlyTheNumberOfReadsTellsBloatFromASlowDisk) {
  const Document variants =
      incident("slow-disk-or-bloat", "20s", {"slow-disk", "bloat"}, GetParam());
  std::vector<double> reads;
  for (const Document& variant : variants) {
    EXPECT_GT(sampled_share(variant, "IO:DataFileRead"), 0.9);
    reads.push_back(figure(variant, "/trace/failed/waits/IO:DataFileRead/calls") /
                    figure(variant, "/trace/failed/executions"));
  }
  EXPECT_GE(reads.at(0), 1);
  EXPECT_GE(reads.at(1), 10 * reads[0]);
}

TEST(Incidents, AFasterSamplerSeesMoreLockWaitsAndRanksThemNoHigher) {
  const Document variants =
      incident("checkout", "20s", {"baseline", "1ms-sampler", "only-io-timed"});
  const char* const seen = "/sampler/waits/Lock:transactionid/seen";
  EXPECT_GT(figure(variants[1], seen), 1.5 * figure(variants[0], seen));
  EXPECT_LT(sampled_share(variants[1], "Lock:transactionid"), 0.05);

  // With only I/O timed, the slow requests are still there but nothing explains them.
  EXPECT_GT(figure(variants[2], "/trace/slow"), 0);
  EXPECT_EQ(figure(variants[2], "/trace/mostly_uncovered"), figure(variants[2], "/trace/slow"));
  const auto uncovered = [](const Document& it) {
    return figure(it, "/trace/time/all/uncovered_ns") / figure(it, "/trace/time/all/latency_ns");
  };
  EXPECT_GT(uncovered(variants[2]), 3 * uncovered(variants[0]));
}

TEST(Incidents, AConvoysSamplesBelongToNoQuery) {
  const Document variants = incident("truncation", "15s", {});
  Document queries = Document::array();
  for (const Document& group : variants[0]["sampler"]["groups"]) {
    if (group["wait"] == "Lock:relation") queries.push_back(group["query"]);
  }
  EXPECT_EQ(queries, Document::array({nullptr}));
  EXPECT_GT(figure(variants[0], "/trace/slow"), 100);
  EXPECT_EQ(figure(variants[0], "/trace/dominant/Lock:relation"),
            figure(variants[0], "/trace/slow"));
  EXPECT_GT(figure(variants[0], "/clients/slow"), 1000);
  EXPECT_EQ(figure(variants[1], "/clients/slow"), 0);
}

TEST(Incidents, UnderAQuotaWaitsTakeTheBlameForTimeInWhichNothingMayRun) {
  const Document variants = incident("cpu-quota", "20s", {"baseline", "1.3-cpus"});
  EXPECT_GT(figure(variants[1], "/clients/p99_ns"), 10 * figure(variants[0], "/clients/p99_ns"));
  EXPECT_GT(sampled_share(variants[1], "Lock:transactionid"),
            1.3 * sampled_share(variants[0], "Lock:transactionid"));
  EXPECT_LT(figure(variants[1], "/trace/mostly_uncovered"), figure(variants[1], "/trace/slow") / 4);
}

}  // namespace
}  // namespace waitlab::report
