// Whole runs, through the installed interface alone.
#include <waitlab/testbed_gtest.h>
// After GoogleTest's header, which it needs.
#include <rapidcheck/gtest.h>

namespace waitlab::testbed {
namespace {

void check_focus(const char* focus) {
  const Host host = Host::model();
  WAITLAB_RC_ASSERT_THAT(host.run(*scenarios(host, focus)), ViolatesNothing());
}

RC_GTEST_PROP(Properties, HoldUnderHostileHooksAndSignals, ()) { check_focus("hooks"); }
RC_GTEST_PROP(Properties, HoldAsRingsAreOverwritten, ()) { check_focus("ring"); }
RC_GTEST_PROP(Properties, HoldAsProcessesComeAndGo, ()) { check_focus("lifecycle"); }
RC_GTEST_PROP(Properties, HoldAsStatisticsAreReset, ()) { check_focus("statistics"); }
RC_GTEST_PROP(Properties, HoldAsIoIsFlushed, ()) { check_focus("io"); }
RC_GTEST_PROP(Properties, HoldForAWholeServer, ()) { check_focus("server"); }

RC_GTEST_PROP(Properties, ARingThatIsLappedKeepsItsNewestWaits, ()) {
  const Host host = Host::model();
  const Run run = host.run(*schedules(
      host, {"ring 2\nprocess w\n wait IO:DataFileRead 1ms..2ms times 5\nprocess r\n poll w\n"}));
  WAITLAB_RC_ASSERT_THAT(run, Holds("record-intact"));
  const auto is_last_of_writer = [](const Read& it) {
    return it.reader.empty() && it.process == "w" && it.kind == Read::Kind::kTrace;
  };
  const auto last =
      std::find_if(run.history.reads.begin(), run.history.reads.end(), is_last_of_writer);
  RC_ASSERT(last != run.history.reads.end());
  RC_ASSERT(last->lost_count == 3U);
  RC_ASSERT(last->records.at(1).value == run.history.waits.at(4).duration_ns);
}

TEST(Library, GivesEachWaitItsTrueOwner) {
  const auto run =
      Host::model().run({"statement s select\n execute IO:DataFileRead 4ms\nclient c\n query s\n"});
  EXPECT_THAT(run.history.waits,
              testing::Contains(testing::AllOf(testing::Field(&Wait::event, "IO:DataFileRead"),
                                               testing::Field(&Wait::owner, "s"))));
  EXPECT_THAT(run, testing::Not(Holds("samples-conserved")));
  EXPECT_THAT(run, testing::Not(Violates("samples-conserved")));
}

TEST(Library, RefusesBadInputWithItsLine) {
  EXPECT_THAT([] { return Host::model().run({"process p\n  wiat\n"}); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(":2:")));
  EXPECT_THROW(static_cast<void>(Host::model().generate(1, "rign")), std::runtime_error);
}

TEST(Library, RunsARealServer) {
  const Host host = Host::live(WAITLAB_CORPUS_DIR "/../examples/extension");
  const auto run = host.run(host.schedule({"client c\n sql SELECT 6 * 7, pg_sleep(1)\n"}, 1));
  EXPECT_THAT(run, ViolatesNothing());
  EXPECT_EQ(run.history.answers.at(0).rows.at(0).at(0), "42");
  EXPECT_THAT(run.history.waits,
              testing::Contains(testing::Field(&Wait::event, "Timeout:PgSleep")));
}

}  // namespace
}  // namespace waitlab::testbed
