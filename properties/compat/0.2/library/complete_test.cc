// The first test passes. The second fails, and shows the smallest scenario that it can find.
#include <waitlab/testbed_gtest.h>
// After GoogleTest's header, which it needs.
#include <rapidcheck/gtest.h>

using namespace waitlab::testbed;

TEST(Ring, LosesNothingWhileItHasRoom) {
  const Scenario scenario = {"ring 4\nprocess writer\n  wait IO:DataFileRead 1ms times 4\n"};
  EXPECT_THAT(Host::model().run(scenario), Holds("nothing-is-lost"));
}

RC_GTEST_PROP(Ring, NeverLosesAnything, ()) {
  const Host host = Host::model();
  WAITLAB_RC_ASSERT_THAT(host.run(*scenarios(host, "ring")), ViolatesNothing());
}
