// Recordings that are written out by hand, with the answers worked out from their times.
#include "hooks/trace/input_error.h"
#include "hooks/trace/note_line.h"
#include "properties/report/support.h"
#include "report/explain_report.h"

namespace waitlab::report {
namespace {

// Its clock reads 0 at 2001-09-09 01:46:40 UTC. A wait is slow past 1,000 ns.
ExplainReport explain_recording(const std::string& lines) {
  return build_explain_report(
      parse_trace(
          "owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth,"
          "scope,link\n#@ recording at_ns=0 unix_us=1000000000000000 server=18.0\n" +
              lines,
          "recording.csv"),
      1000);
}

TEST(IncidentReport, FollowsAQueueToItsHead) {
  Document json =
      json_of(explain_recording(R"(#@ backend pid=1 at_ns=0 user=ann database=shop application=batch
#@ statement pid=1 since_ns=0 at_ns=1000 sql=LOCK+t
#@ lock pid=2 at_ns=1000 mode=AccessExclusiveLock database=5 relation=9 blocker=1 holds=1
#@ lock pid=3 at_ns=2000 mode=AccessShareLock database=5 relation=9 blocker=2 holds=0
#@ relation database=5 relation=9 name=public.t
2,0,9000,Lock,relation,8,0,0,parse,
3,,20000,Lock,relation,18,7,0,parse,
)"),
              3);
  ASSERT_EQ(json["blockers"].size(), 1U);
  Document& blocker = json["blockers"][0];
  EXPECT_EQ(blocker["application"], "batch");
  EXPECT_EQ(blocker["sql"], "LOCK t");
  EXPECT_EQ(blocker["blocked_ns"], 8000 + 18000);
  EXPECT_EQ(blocker["blocked"][0]["lock"]["blocker"]["pid"], 2);
  EXPECT_EQ(blocker["blocked"][0]["lock"]["relation"], "public.t");
  ASSERT_EQ(json["stuck"].size(), 1U);
  EXPECT_EQ(json["stuck"][0]["query_id"], "7");
  EXPECT_EQ(json["stuck"][0]["started_at"], "2001-09-09 01:46:40.000 UTC");
}

TEST(IncidentReport, BlamesEachSideOfADeadlockOnTheOther) {
  Document json = json_of(explain_recording(R"(#@ lock pid=1 at_ns=1000 blocker=2 holds=1
#@ lock pid=2 at_ns=2000 blocker=1 holds=1
1,0,9000,Lock,transactionid,8,0,0,parse,
2,0,9000,Lock,transactionid,7,0,0,parse,
)"),
                          3);
  EXPECT_EQ(json["blockers"][0]["pid"], 2);
  EXPECT_EQ(json["blockers"][1]["pid"], 1);
}

TEST(IncidentReport, GivesNoWaitTheNoteOfAnEarlierOne) {
  const ExplainReport report = explain_recording(
      "#@ lock pid=1 at_ns=1000 blocker=2 holds=1\n1,5,9000000000,Lock,tuple,8,0,0,parse,\n");
  EXPECT_EQ(json_of(report, 3)["blockers"].size(), 0U);
  EXPECT_TRUE(has_text(text_of(report, 3), "The recording was cut short"));
}

TEST(IncidentReport, KeepsIdleBackgroundWaitsApart) {
  Document json = json_of(explain_recording(R"(#@ backend pid=1 at_ns=0 type=checkpointer
1,0,900000,Activity,CheckpointerMain,900,0,0,background,
1,1,902000,IO,DataFileSync,2,0,0,background,
)"),
                          3);
  EXPECT_EQ(json["background"],
            Document::parse(R"([{"backend_type": "checkpointer", "idle_ns": 900000,
    "waits": [{"wait": "IO:DataFileSync", "calls": 1, "total_ns": 2000}]}])"));
}

TEST(IncidentReport, CarriesAnySqlAsText) {
  const std::string sql = "SELECT '1+1 %41 \"é\" a=b'\n\x1b[2J";
  NoteLine note("open");
  note.add("pid", 1).add("since_ns", 0).add("at_ns", 5000).add("sql", sql);
  const ExplainReport report = explain_recording(std::string(note.finish()));
  EXPECT_EQ(json_of(report, 3)["stuck"][0]["sql"], sql);
  EXPECT_TRUE(has_text(text_of(report, 3), "SELECT '1+1 %41 \"é\" a=b' \\x1"));
}

TEST(IncidentReport, RefusesADamagedNoteAndPassesOverAnUnknownOne) {
  EXPECT_NO_THROW(explain_recording("#@ weather sky=blue\n"));
  for (const char* line :
       {"#@ lock pid=x at_ns=1\n", "#@ lock pid=1\n", "#@ query id=1 sql=%4\n"}) {
    try {
      explain_recording(line);
      ADD_FAILURE() << line;
    } catch (const InputError& error) {
      EXPECT_TRUE(has_text(error.what(), "recording.csv:3: "));
    }
  }
}

}  // namespace
}  // namespace waitlab::report
