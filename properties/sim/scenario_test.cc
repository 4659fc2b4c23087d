#include <gtest/gtest.h>

#include <set>

#include "hooks/trace/input_error.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/grammar.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"

namespace waitlab::sim {
namespace {

std::string refusal_of(const std::string& text) {
  try {
    parse_scenario(text, "f.scn");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(ScenarioErrors, NameTheLineAndTheCause) {
  const std::pair<const char*, const char*> kCases[] = {
      {"statment s select", "f.scn:1: unknown word 'statment'; did you mean 'statement'?"},
      {"statement s selct", "f.scn:1: unknown kind of statement 'selct'; did you mean 'select'?"},
      {"statement s select\n  exeute IO:DataFileRead 1ms",
       "f.scn:2: unknown word 'exeute'; did you mean 'execute'?"},
      {"statement s select\n  execute IO:DataFileRaed 1ms",
       "f.scn:2: unknown IO event 'DataFileRaed'; did you mean 'DataFileRead'?"},
      {"statement s select\n  execute Lok:tuple 1ms",
       "f.scn:2: unknown wait event type 'Lok'; did you mean 'Lock'?"},
      {"statement s select\n  execute IO:DataFileRead 4",
       "f.scn:2: '4' is not a duration such as 4ms; the units are ns, us, ms and s"},
      {"statement s select\n  execute IO:DataFileRead",
       "f.scn:2: DURATION is missing; the form is: STAGE EVENT DURATION [times TIMES] [from "
       "SERIES]"},
      {"statement s select\n  execute call s", "f.scn:2: a statement cannot run itself"},
      {"statement s select\n  abort fail", "f.scn:2: it is too late to fail at this stage"},
      {"statement s select\nstatement s update", "f.scn:2: there is already a statement 's'"},
      {"statement lookup select\nclient c\n\n  parse a lokup",
       "f.scn:4: unknown statement 'lokup'; did you mean 'lookup'?"},
      {"client c\n  snyc", "f.scn:2: unknown word 'snyc'; did you mean 'sync'?"},
      {"client c\n  sync now", "f.scn:2: unexpected 'now'; the form is: sync"},
      {"client c\n  sweep", "f.scn:2: unknown word 'sweep' here; it belongs under a process"},
      {"client c\n  pause 2h",
       "f.scn:2: '2h' is not a duration such as 4ms; the units are ns, us, ms and s"},
      {"client c\n  pause 3601s", "f.scn:2: '3601s' is over the limit of 3600s"},
      {"client c\nclient c", "f.scn:2: there is already a client or process 'c'"},
      {"ring 100", "f.scn:1: not a power of two"},
      {"# nothing\n", "f.scn: there is no client or process"},
  };
  for (const auto& [text, message] : kCases) EXPECT_EQ(refusal_of(text), message);
}

TEST(ScenarioErrors, LimitsAreStated) {
  EXPECT_EQ(refusal_of(std::string(5000, 'x')),
            "f.scn:1: the line is over the limit of 4,096 bytes");
  EXPECT_EQ(refusal_of(std::string(100'001, '\n')),
            "f.scn:100001: over the limit of 100,000 lines");
  std::string nested = "statement s0 select\n";
  std::string crowded;
  for (int i = 1; i <= 201; ++i) {
    nested += "statement s" + std::to_string(i) + " select\n  execute call s" +
              std::to_string(i - 1) + '\n';
    crowded += "client c" + std::to_string(i) + '\n';
  }
  EXPECT_EQ(refusal_of(nested), "f.scn:35: over the limit of 16 nested statements");
  EXPECT_EQ(refusal_of(crowded), "f.scn:201: over the limit of 200 clients and processes");
}

TEST(ScenarioForms, EvenlySpacedDeparturesShareALine) {
  const std::string head = "process a\n\nprocess b\n\nschedule\n";
  const std::string tail = "  resume a at 40 for b\n  stale b at 2 by 1\n  stale b at 4 by 1\n";
  const Scenario spelt_out = parse_scenario(
      head + "resume a at 4 for b\nresume a at 14 for b\nresume a at 24 for b\n" + tail, "f.scn");
  const std::string folded = head + "  resume a at 4..24 every 10 for b\n" + tail;
  EXPECT_EQ(print_scenario(spelt_out), folded);
  EXPECT_TRUE(parse_scenario(folded, "f.scn") == spelt_out);

  EXPECT_EQ(refusal_of(head + "kill a at 4..25 every 10"), "f.scn:6: steps of 10 from 4 miss 25");
  EXPECT_EQ(refusal_of(head + "kill a at 4..24"),
            "f.scn:6: several steps are written FIRST..LAST every N");
  EXPECT_EQ(refusal_of(head + "kill a at 0..4294967295 every 1"),
            "f.scn:6: the schedule is over the limit of 100,000 departures");
}

TEST(ScenarioForms, BomLineEndsTabsCaseAndIndentationDoNotMatter) {
  const Scenario clean = parse_scenario(
      "statement s select\n  execute IO:DataFileRead 1500us\nclient c\n  parse s\n  bind as x\n",
      "");
  for (const char* text : {"\xEF\xBB\xBFSTATEMENT s Select\r\n\tExecute\tio:datafileread 1.5MS "
                           "\r\n\r\nClient c\r\n\tPARSE s\r\n\tBind AS x",
                           "statement s select # why\rexecute IO:DataFileRead 1500000ns\rclient "
                           "c\rparse s\rbind as x\r"}) {
    EXPECT_TRUE(parse_scenario(text, "") == clean) << text;
  }
}

TEST(ScenarioGenerators, UseEveryLineFormAndEveryKindOfStatement) {
  // These are about load, not schedules. properties/workload tests them.
  std::set<std::string_view> forms = {client::Observe::kForm, client::Run::kForm,
                                      client::Repeat::kForm};
  // These need a real server, and come from its host's generator.
  forms.insert({"sql TEXT", "prepared TEXT", "hang-up", "reconnect"});
  std::set<StatementKind> kinds;
  std::set<Stage> stages;
  for (uint64_t seed = 1; seed <= 5000; ++seed) {
    Choices choices(seed);
    const Scenario scenario = generate_scenario(choices, Focus::kEverything);
    for (const Statement& statement : scenario.statements) {
      kinds.insert(statement.kind);
      for (const Action& action : statement.actions) {
        forms.insert(fields_of(action.deed).form);
        stages.insert(action.stage);
      }
    }
    for (const Actor& actor : scenario.actors) {
      for (const ClientStep& step : actor.client_steps) forms.insert(fields_of(step).form);
      for (const ProcessStep& step : actor.process_steps) forms.insert(fields_of(step).form);
    }
  }
  const auto expect_used = [&](const auto& steps) {
    for (const auto& it : steps)
      EXPECT_TRUE(forms.contains(fields_of(it).form)) << fields_of(it).form;
  };
  expect_used(blank_steps<Deed>());
  expect_used(blank_steps<ClientStep>());
  expect_used(blank_steps<ProcessStep>());
  EXPECT_EQ(kinds.size(), kStatementKindNames.size());
  EXPECT_EQ(stages.size(), kStageNames.size());
}

TEST(ScenarioGenerators, EnumerateEachExchangeOnce) {
  std::set<std::string> texts;
  for (uint64_t index = 0; index < exchange_count(2); ++index)
    texts.insert(print_scenario(nth_exchange(index)));
  EXPECT_EQ(texts.size(), 16U + 16 * 16);
  EXPECT_EQ(nth_exchange(exchange_count(2)).actors[0].client_steps.size(), 3U);
}

}  // namespace
}  // namespace waitlab::sim
