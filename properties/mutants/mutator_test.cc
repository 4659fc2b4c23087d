// The mutator, on small sources whose every mutant can be listed.
#include "sim/mutate/mutator.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "hooks/trace/input_error.h"
#include "sim/mutate/reasons.h"

namespace waitlab::sim::mutate {
namespace {

using Texts = std::vector<std::string>;

Texts edits_of(Kind kind, const std::string& body, const std::string& file = "a.cc") {
  Texts edits;
  for (const Mutant& mutant : mutants_of(file, "void f() {\n" + body + "\n}\n")) {
    if (mutant.kind == kind) edits.push_back(mutant.edit.old_text + " to " + mutant.edit.new_text);
  }
  return edits;
}

Texts names_of(const std::vector<Mutant>& mutants) {
  Texts names(mutants.size());
  std::ranges::transform(mutants, names.begin(), &Mutant::name);
  return names;
}

TEST(Mutator, TellsOperatorsFromTheMarksOfTypes) {
  EXPECT_EQ(edits_of(Kind::kOperator, "list<T>* p = *q; const T& r = (T *)&s; auto&& t = u;"),
            Texts());
  EXPECT_EQ(edits_of(Kind::kOperator, "x = a * -b < c && !std::min(d, e++);"),
            (Texts{"* to /", "- to ", "< to <=", "&& to ||", "! to ", "min to max", "++ to --"}));
  EXPECT_EQ(edits_of(Kind::kOperator, "x = a<b;", "a.c"), Texts{"< to <="});
}

TEST(Mutator, MovesConstantsByOneAndKeepsTheirForm) {
  EXPECT_EQ(edits_of(Kind::kConstant, "g(0, 0xFFu, 1'000, 010, 1.5, 1e-3, true);"),
            (Texts{"0 to 1", "0xFFu to 0x100u", "0xFFu to 0xFEu", "1'000 to 1001", "1'000 to 999",
                   "010 to 9", "010 to 7", "true to false"}));
  EXPECT_EQ(edits_of(Kind::kConstant, "#if N > 7\n#define N \\\n 4\n#endif"),
            (Texts{"4 to 5", "4 to 3"}));
}

TEST(Mutator, ForcesEachCondition) {
  EXPECT_EQ(edits_of(Kind::kCondition, "if (int a = g(); a) while (b) x = g(c, d) ? y : z;"),
            (Texts{"a to 1", "a to 0", "b to 0", "g(c, d) to 1", "g(c, d) to 0"}));
}

TEST(Mutator, DeletesStatementsButNotDeclarations) {
  EXPECT_EQ(edits_of(Kind::kStatement, R"(
    int a = 1; ns::T<int> b; T* c;
    if (a) [[likely]] d(); else *c = {1, 2};
    switch (a) { case 1: e(); break; }
    foreach (cell, list) { h([&] { i(); }); }
    return j;)"),
            (Texts{"d(); to ;", "*c = {1, 2}; to ;", "e(); to ;", "break; to ;",
                   "h([&] { i(); }); to ;", "i(); to ;"}));
}

TEST(Mutator, WeakensOrdersAndBarriers) {
  const std::string body =
      "waitlab_fence(WAITLAB_RELEASE); pg_read_barrier(); x = w.load(std::memory_order_acq_rel);";
  EXPECT_EQ(edits_of(Kind::kOrder, body), (Texts{"WAITLAB_RELEASE to WAITLAB_RELAXED",
                                                 "memory_order_acq_rel to memory_order_acquire",
                                                 "memory_order_acq_rel to memory_order_release"}));
  EXPECT_EQ(edits_of(Kind::kBarrier, body),
            (Texts{"waitlab_fence(WAITLAB_RELEASE); to ;", "pg_read_barrier to pg_compiler_barrier",
                   "pg_read_barrier(); to ;"}));
}

TEST(Mutator, LeavesCommentsTextAndAssertionsAlone) {
  EXPECT_EQ(names_of(mutants_of("a.cc", R"source(
    // 1 + 2
    /* 3
       < 4 */ auto a = "5 \" + 6"; auto b = R"x(7 )" - 8)x"; char c = '9';
    static_assert(1 < 2);
    void f() { Assert(a != 0); })source")),
            Texts());
}

TEST(Mutator, NamesOutlastOtherLinesAndTellTwinsApart) {
  const std::string source =
      "struct S {\n  void f() {\n    g(a,\n      b);\n    h();\n    h();\n}};";
  const std::vector<Mutant> mutants = mutants_of("a.h", source);
  EXPECT_EQ(names_of(mutants),
            (Texts{"a.h f: [-g(a, b);-]", "a.h f: [-h();-]", "a.h f: [-h();-] #2"}));
  EXPECT_EQ(names_of(mutants_of("a.h", "// New.\nint x;\n" + source)), names_of(mutants));
  EXPECT_EQ(mutants[2].line, 6U);
  EXPECT_EQ(std::ranges::count(mutants[0].edit.applied_to(source), '\n'), 6);
}

TEST(Mutator, TakesAnyPieceOfAFile) {
  const std::string source =
      "#define A(x) ((x) ? 1 : 0)\nint f(int a) { if (a < 0x1) { /* c */ return R\"x(a)x\"[0]; }\n"
      "do { case 1: [[x]] g([&] { a++; }, '\\''); } while (a); }";
  for (size_t first = 0; first < source.size(); ++first) {
    for (size_t size = 0; first + size <= source.size(); size += 3) {
      const std::string piece = source.substr(first, size);
      for (const Mutant& it : mutants_of("a.c", piece)) ASSERT_NE(it.edit.applied_to(piece), piece);
    }
  }
}

TEST(Mutator, ALargerSampleHoldsASmallerOne) {
  std::string source;
  for (int i = 0; i < 50; ++i) source += "int a" + std::to_string(i) + " = 7;\n";
  const std::vector<Mutant> all = mutants_of("a.c", source);
  const Texts few = names_of(sample_of(all, 10, 1));
  const Texts many = names_of(sample_of(all, 30, 1));
  ASSERT_EQ(few.size(), 10U);
  for (const std::string& name : few) EXPECT_EQ(std::ranges::count(many, name), 1);
  EXPECT_NE(names_of(sample_of(all, 10, 2)), few);
}

TEST(Reasons, AreSharedByTheNamesAboveThemAndMistakesHaveALine) {
  const std::vector<Mutant> mutants = mutants_of("a.c", "int a = 7;");
  const std::string names = mutants[0].name + '\n' + mutants[1].name + '\n';
  const Reasons reasons = parse_reasons(names + "  equivalent: one\n  two\n", "r", mutants);
  EXPECT_EQ(reasons.at(mutants[0].name).text, "one two");
  EXPECT_TRUE(reasons.at(mutants[1].name).is_equivalence);

  const auto refusal = [&](const std::string& text) {
    try {
      parse_reasons(text, "r", mutants);
    } catch (const InputError& error) {
      return std::string(error.what()).substr(0, 16);
    }
    return std::string();
  };
  EXPECT_EQ(refusal("#\n" + names), "r:2: below this ");
  EXPECT_EQ(refusal(names + "  survives:\n"), "r:1: below this ");
  EXPECT_EQ(refusal(names + names), "r:3: it has a re");
  EXPECT_EQ(refusal("\na.c: gone\n"), "r:2: no mutant h");
  EXPECT_EQ(refusal("  survives: so\n"), "r:1: no mutant's");
}

}  // namespace
}  // namespace waitlab::sim::mutate
