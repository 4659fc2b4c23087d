// Method: each model of contention is set up so that queueing theory gives the answer, and the
// simulated figure is compared with that.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include "hooks/trace/event_classes.h"
#include "properties/sim/simulated.h"
#include "sim/model/draw.h"
#include "sim/scenario/print.h"
#include "sim/search/workload_run.h"

namespace waitlab::sim {
namespace {

WorkloadRun run_text(const std::string& text) {
  return {parse_scenario(text, "test.scn"), model_host(), {.seed = 1}};
}

double mean_latency_ms(const WorkloadRun& run) {
  const std::vector<int64_t>& all = run.latencies_ns;
  return std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size()) / 1e6;
}

std::vector<int64_t> traced_ns(const WorkloadRun& run, const std::string& label) {
  std::vector<int64_t> durations;
  for (const BackendTrace& backend : run.trace.backends) {
    for (const Row& row : backend.rows) {
      if (run.trace.names[row.name].label() == label) durations.push_back(row.duration_ns());
    }
  }
  return durations;
}

double samples_of(const WorkloadRun& run, uint32_t event) {
  const auto found = run.samples.find({.event = event});
  return found == run.samples.end() ? 0 : static_cast<double>(found->second);
}

TEST(WorkloadLanguage, PrintsWhatItParsed) {
  std::vector<std::string> texts = {
      "run-for 1s\nuntimed Lock IO:WalSync Extension:Mine\nsample-by state query\n"
      "statement s update\n execute lock-row t 3..9 rows 2 cpu 1ms..2ms+~3ms\n"
      "client c as walsender copies 3\n repeat\n run s times 2\n"
      "variant v\nuntimed\nsample-by\nrun-for 2s\nclient c\n repeat every ~1ms\n query s\n"};
  for (const auto& file : std::filesystem::directory_iterator(WAITLAB_CORPUS_DIR "/incidents")) {
    texts.push_back((std::ostringstream() << std::ifstream(file.path()).rdbuf()).str());
  }
  ASSERT_GT(texts.size(), 1U);
  for (const std::string& text : texts) {
    const Scenario scenario = parse_scenario(text, "test.scn");
    EXPECT_FALSE(scenario.variants.empty());
    const std::string printed = print_scenario(scenario);
    EXPECT_TRUE(parse_scenario(printed, "printed.scn") == scenario) << printed;
  }
}

TEST(WorkloadDraw, ExponentialHasItsMeanAndItsTail) {
  constexpr int kDraws = 400'000;
  Choices choices(1);
  double sum_ns = 0;
  int over_three_means = 0;
  for (int i = 0; i < kDraws; ++i) {
    const int64_t drawn_ns = draw_exponential(choices, 1'000'000);
    ASSERT_GE(drawn_ns, 0);
    sum_ns += static_cast<double>(drawn_ns);
    over_three_means += drawn_ns > 3'000'000 ? 1 : 0;
  }
  EXPECT_NEAR(sum_ns / kDraws, 1e6, 5e3);
  EXPECT_NEAR(over_three_means, kDraws * 0.049787, 450);  // e^-3
}

// M/M/1 at half load: a request takes twice its service time.
TEST(WorkloadModel, OpenLoopLatencyIncludesTheClientsQueue) {
  const WorkloadRun run = run_text(
      "run-for 600s\nsample-every 0\nstatement s select\n execute cpu ~10ms\n"
      "client c\n repeat every ~20ms\n run s\n");
  EXPECT_NEAR(static_cast<double>(run.latencies_ns.size()), 30'000, 600);
  EXPECT_NEAR(mean_latency_ms(run), 20, 1.2);
}

// The same queue, but in the lock table.
TEST(WorkloadModel, OneRowServesOneTransactionAtATime) {
  const WorkloadRun run = run_text(
      "run-for 600s\nsample-every 0\nsynchronous-commit off\n"
      "statement s update\n execute lock-row t 1 cpu ~10ms\n"
      "client c copies 20\n repeat every ~20ms\n run s\n");
  EXPECT_NEAR(mean_latency_ms(run), 20, 1.2);
  EXPECT_TRUE(traced_ns(run, "IO:WalSync").empty());
}

// Little's law: 32 requests share 4 channels of 1 ms, so each takes 8 ms.
TEST(WorkloadModel, RivalsLengthenReadsAndTheHistogramCountsThem) {
  const WorkloadRun run = run_text(
      "run-for 5s\ndisk-read 1ms\ndisk-channels 4\ndisk-rivals 31\n"
      "statement s select\n execute read\nclient c\n repeat\n run s\n");
  EXPECT_NEAR(mean_latency_ms(run), 8, 0.2);
  uint64_t in_bucket = 0;  // From 2^22 to 2^23 ns.
  for (const waitlab_io_cell& cell : run.io_reads.at(0).cells) in_bucket += cell.buckets[10];
  EXPECT_EQ(in_bucket, traced_ns(run, "IO:DataFileRead").size());
  EXPECT_GT(in_bucket, 600U);
}

TEST(WorkloadModel, AQuotaCapsThroughputAndStretchesOthersWaits) {
  const WorkloadRun run = run_text(
      "run-for 10s\ncpu-quota 50ms\nstatement s select\n execute cpu 5ms\n"
      "statement nap select\n execute Timeout:PgSleep 1ms\n"
      "client c copies 4\n repeat\n run s\nclient d\n repeat\n run nap\n");
  EXPECT_NEAR(static_cast<double>(run.latencies_ns.size()), 1000, 10);
  EXPECT_NEAR(static_cast<double>(run.throttled_period_count), 100, 1);
  // Four at once use the quota up in an eighth of the period. The sampler stops with them.
  EXPECT_NEAR(static_cast<double>(std::ranges::max(traced_ns(run, "Timeout:PgSleep"))), 88e6, 2e6);
  EXPECT_LT(samples_of(run, 0), 4 * 1000 / 4);
}

TEST(WorkloadModel, TheSamplerSeesTimeAndUntimedWaits) {
  constexpr uint32_t kSleep = event_code("Timeout", "PgSleep");
  const WorkloadRun run = run_text(
      "run-for 100s\nuntimed Timeout\nstatement s select\n execute cpu ~3ms\n"
      " execute Timeout:PgSleep 1ms\nclient c\n repeat\n run s\n");
  EXPECT_TRUE(traced_ns(run, "Timeout:PgSleep").empty());
  EXPECT_FALSE(traced_ns(run, "Client:ClientRead").empty());
  EXPECT_NEAR(samples_of(run, 0) / samples_of(run, kSleep), 3, 0.25);
  // A wait of a tenth of the period is seen one time in ten.
  EXPECT_NEAR(static_cast<double>(run.seen_counts.at(kSleep)) /
                  static_cast<double>(run.wait_counts.at(kSleep)),
              0.1, 0.01);
}

// With no waiter the lock is taken once. With waiters it is given up after every 20 ms.
TEST(WorkloadModel, TruncationYieldsToWaiters) {
  const std::string text =
      "run-for 5s\nfile-truncate 5ms\nstatement s select on t\n"
      "statement v vacuum on t\n execute truncate 100ms\nclient vacuum\n pause 1s\n query v\n";
  EXPECT_EQ(traced_ns(run_text(text), "IO:DataFileTruncate").size(), 1U);
  const WorkloadRun run = run_text(text + "client c\n repeat every 1ms\n run s\n");
  EXPECT_EQ(traced_ns(run, "IO:DataFileTruncate").size(), 5U);
  const std::vector<int64_t> waits_ns = traced_ns(run, "Lock:relation");
  ASSERT_EQ(waits_ns.size(), 5U);
  EXPECT_NEAR(static_cast<double>(std::ranges::max(waits_ns)), 24.5e6, 0.6e6);
}

TEST(WorkloadRun, PollingASmallRingGivesTheRowsOfALargeOne) {
  const std::string text =
      "poll-every 1ms\nstatement p select\n execute read times 2\n"
      "statement q select\n execute parallel p workers 2\n"
      "statement s update\n execute lock-row t 1..3 cpu ~100us\n"
      "client c copies 4\n repeat every ~1ms\n run s\nclient d\n repeat\n run q\n";
  const WorkloadRun small = run_text("run-for 100ms\nring 64\n" + text);
  const WorkloadRun large = run_text("run-for 100ms\n" + text);
  ASSERT_FALSE(small.findings.failure());
  ASSERT_EQ(small.trace.backends.size(), large.trace.backends.size());
  ASSERT_GT(small.trace.backends.size(), 20U);
  for (size_t i = 0; i < small.trace.backends.size(); ++i) {
    EXPECT_TRUE(small.trace.backends[i].rows == large.trace.backends[i].rows);
  }
}

constexpr const char* kBusyWorkload =
    "statement s update\n execute IO:DataFileRead 100us times 5\nclient c copies 4\n repeat\n run "
    "s\n";

TEST(WorkloadRun, AFaultNearTheEndIsFound) {
  static const waitlab_subject good = load_subject("");
  waitlab_subject subject = good;
  subject.read_trace = [](auto* collector, auto slot, auto from, auto* read) {
    const waitlab_result result = good.read_trace(collector, slot, from, read);
    if (read->record_count != 0 && read->records[0].timestamp_ns > 9'800'000'000)
      ++read->records[0].value;
    return result;
  };
  ModelHost host(subject);
  const WorkloadRun run(parse_scenario(std::string("run-for 10s\n") + kBusyWorkload, ""), host,
                        {.keeps_trace = false});
  EXPECT_GT(run.wait_counts.at(event_code("IO", "DataFileRead")), 100'000U);
  EXPECT_EQ(run.findings.failure().value_or(Violation{}).property, "record-intact");
}

TEST(WorkloadRun, WhatIsHeldAtOnceDoesNotGrowWithTheRun) {
  const auto most_held = [](const std::string& length) {
    size_t most = 0;
    const auto on_piece = [&](const JudgedTrace& piece) {
      size_t held = piece.reference.charges.size();
      for (uint32_t slot = 0; slot < 4; ++slot) held += piece.judge.requests().of_slot(slot).size();
      most = std::max(most, held);
    };
    const WorkloadRun run(parse_scenario("run-for " + length + '\n' + kBusyWorkload, ""),
                          model_host(), {.keeps_trace = false, .on_piece = on_piece});
    EXPECT_TRUE(run.findings.verdicts.at(index_of_property("executions-timed")).is_held());
    return most;
  };
  EXPECT_LT(most_held("20s"), most_held("5s") * 5 / 4);
}

}  // namespace
}  // namespace waitlab::sim
