#include "sim/scenario/spec.h"

#include <gtest/gtest.h>

#include "hooks/trace/input_error.h"

namespace waitlab::sim {
namespace {

const std::string kRelease = "  sql ROLLBACK; SELECT pg_advisory_unlock_all()\n";

TEST(Spec, WithoutPermutationsEachSessionTakesAllItsSteps) {
  const auto scenarios = scenarios_of_spec(R"(# A comment { with a brace.
setup { CREATE TABLE t (i int); }
setup {
  -- A # in SQL is no comment.
  VACUUM t
}
teardown { DROP TABLE t }
session "the ""first"""
setup { BEGIN }
step "session" { SELECT 1 } step b{}
teardown { COMMIT }
session 2
step c { SELECT 2 })",
                                           "a.spec");
  const std::string expected =
      "setup\n  sql CREATE TABLE t (i int);\n  sql -- A # in SQL is no comment.\n  |   VACUUM t\n"
      "\nclient the__first_\n  sql BEGIN\n  sql SELECT 1\n  sql COMMIT\n" +
      kRelease + "\nclient s2\n  sql SELECT 2\n" + kRelease;
  EXPECT_EQ(scenarios, std::vector{expected});
}

TEST(Spec, PermutationsChooseStepsButNotTheirInterleaving) {
  const auto scenarios = scenarios_of_spec(R"(
session a step commit { COMMIT } step abort { ABORT }
session b step read { TABLE t }
permutation commit read(*)
permutation read(commit, commit notices 1) "commit"
permutation abort abort)",
                                           "a.spec");
  const std::vector<std::string> expected = {
      "client a\n  sql COMMIT\n" + kRelease + "\nclient b\n  sql TABLE t\n" + kRelease,
      "client a\n  sql ABORT\n  sql ABORT\n" + kRelease + "\nclient b\n" + kRelease};
  EXPECT_EQ(scenarios, expected);
}

TEST(Spec, AMistakeNamesItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "a.spec:1: expected a session"},
      {"setup\nSELECT", "a.spec:2: expected SQL in braces"},
      {"session a\nstep b {\n\n", "a.spec:2: this { is never closed"},
      {"session a\nsession b", "a.spec:2: expected a step"},
      {"session a step b {}\nstep b {}", "a.spec:2: there is already a step named 'b'"},
      {"session a step b {}\npermutation B", "a.spec:2: there is no step named 'B'"},
      {"session a step b {}\npermutation", "a.spec:2: expected a name"},
      {"session a step b {}\nsteps", "a.spec:2: expected a session, a step or a permutation"}};
  for (const auto& [text, message] : cases) {
    try {
      scenarios_of_spec(text, "a.spec");
      ADD_FAILURE() << "accepted " << text;
    } catch (const InputError& error) {
      EXPECT_STREQ(error.what(), message);
    }
  }
}

}  // namespace
}  // namespace waitlab::sim
