#include "sim/reproducer/reproducer.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "sim/check/checker.h"
#include "sim/reproducer/charges.h"
#include "sim/reproducer/client_steps.h"
#include "sim/reproducer/perl.h"
#include "sim/reproducer/stand_ins.h"
#include "sim/scenario/client_lines.h"
#include "sim/scenario/print.h"
#include "sim/search/mistakes.h"

namespace waitlab::sim {
namespace {

// What the client's files are made from.
struct Draft {
  std::string schema;
  std::string statements;  // These three: the elements of a Perl list.
  std::string clients;
  std::string charges;
  std::string findings;  // Paragraphs for the account.
  bool fills_ring = false;
  bool has_ballast = false;
};

std::string paragraph(std::string_view text, const std::string& indent = "") {
  constexpr size_t kMailColumns = 72;
  std::string lines;
  size_t line_start = 0;
  for (const std::string_view word : split(text, " \n")) {
    if (!lines.empty() && lines.size() - line_start + word.size() >= kMailColumns) {
      line_start = lines.append("\n").size();
    }
    lines.append(lines.size() == line_start ? indent : " ").append(word);
  }
  return lines + "\n\n";
}

std::string perl_client_entry(const Actor& client, const std::vector<std::string>& steps) {
  return absl::StrCat("\t{ name => ", perl_text(client.name), ", steps => [\n\t\t",
                      absl::StrJoin(steps, ",\n\t\t"), " ] },\n");
}

bool has_wrapped(const Judge& judge) {
  const auto first_seq = static_cast<int64_t>(judge.scenario().settings.first_position);
  return std::ranges::any_of(judge.trace().backends, [&](const BackendTrace& it) {
    return !it.rows.empty() && it.rows[0].seq != first_seq;
  });
}

// The mistakes are described as the scenario states them, and then what stands in for its waits.
std::string findings_of(const Scenario& scenario, Host& model) {
  const Run run = model.play(scenario, {});
  Checker checker(scenario, model.features());
  checker.finish(run.history);
  const JudgedTrace& trace = checker.traces()[0];
  std::string findings;
  for (const Mistake& it : mistakes_of(trace.reference, trace, run.history))
    findings += paragraph(it.summary);
  if (findings.empty())
    findings = paragraph("The rule should charge every wait to its true owner.");
  findings += paragraph("The rule is pg_wait_event_trace_by_statement().");
  for (const StandIn it : stand_ins_of(scenario)) findings += paragraph(explanation_of(it));
  return findings;
}

std::string perl_statement_entry(const std::string& name, const PlainStatement& statement) {
  const auto type_of = [](std::string* out, const PlainParameter& it) {
    *out += perl_text(it.type);
  };
  return absl::StrCat("\t{ name => ", perl_text(name), ", types => [",
                      absl::StrJoin(statement.parameters, ", ", type_of), "], ",
                      statement.needs_warm_up ? "warm_up => 1, " : "", "sql => ",
                      perl_text(statement.sql), " },\n");
}

Draft draft_stated(Scenario scenario, Host& model) {
  // The client turns on both for itself, before its first message.
  scenario.settings.query_ids = 1;
  scenario.settings.spans_as_patch = 0;
  if (scenario.settings.capture != WAITLAB_TRACE)
    throw InputError("a reproducer traces from the start");
  Draft draft = {.findings = findings_of(scenario, model)};
  const uint32_t ballast = add_ballast(scenario);
  draft.has_ballast = ballast != kNobody;
  // Otherwise the client could be gone before its backend came to the last read.
  for (Actor& client : scenario.actors)
    client.client_steps.emplace_back(client::Pause{Duration::of(10'000'000)});

  const Scenario real = with_real_events(scenario);
  const Run run = model.play(real, {.keep_notes = true});
  Checker checker(real, model.features());
  checker.finish(run.history);
  draft.charges = predicted_charges(checker.traces()[0]);
  draft.fills_ring = has_wrapped(checker.traces()[0].judge);

  const PlainSql sql = plain_sql_of(scenario, {.fills_ring = draft.fills_ring, .ballast = ballast});
  draft.schema = sql.schema;
  for (size_t index = 0; index < sql.statements.size(); ++index)
    draft.statements +=
        perl_statement_entry(scenario.statements[index].name, sql.statements[index]);
  const std::vector<Life> lives = run.history.lives();
  for (uint32_t slot = 0; slot < scenario.actors.size(); ++slot) {
    const Actor& client = scenario.actors[slot];
    const Life& life = *std::ranges::find(lives, slot, &Life::slot);
    draft.clients += perl_client_entry(client, stated_steps(scenario, client, sql, life));
  }
  return draft;
}

Draft draft_sql(const Scenario& scenario) {
  Draft draft;
  // On a line of its own, since the SQL may end in a comment.
  for (const std::string& sql : scenario.setup) absl::StrAppend(&draft.schema, sql, "\n;\n");
  for (const Actor& client : scenario.actors)
    draft.clients += perl_client_entry(client, sql_steps(scenario, client));
  draft.findings =
      paragraph("The clients below run at the same time. Each check must then return no rows.");
  return draft;
}

Draft draft_client(Scenario scenario, Host& model) {
  scenario.schedule.clear();
  for (Actor& actor : scenario.actors) {
    if (!actor.is_client)
      throw InputError("the process " + in_quotes(actor.name) + " is no client of a server");
    actor.client_steps = spelt_out(actor);
  }
  return scenario.needs_real_server() ? draft_sql(scenario)
                                      : draft_stated(std::move(scenario), model);
}

std::string conf_lines(const Scenario& scenario, const Draft& draft) {
  std::string lines =
      draft.has_ballast ? absl::StrCat("wal_buffers = ", kSmallWalBuffers, "\n") : "";
  for (const std::string& setting : scenario.server_settings) {
    const size_t equals = setting.find('=');
    absl::StrAppend(&lines, setting.substr(0, equals), " = '",
                    absl::StrReplaceAll(setting.substr(equals + 1),
                                        {{"'", "''"}, {"\\", "\\\\"}, {"\n", "\\n"}}),
                    "'\n");
  }
  return lines;
}

std::string indented(const std::string& text, const std::string& indent = "    ") {
  std::string lines;
  for (const std::string_view line : split(text, "\n"))
    lines.append(indent).append(line).append("\n");
  return lines + '\n';
}

std::string instructions(const Scenario& scenario, const Draft& draft,
                         const ReproducerOptions& options) {
  const std::string& extension = options.extension;
  std::string text = paragraph("To see it, start a throwaway server with:");
  text += indented(absl::StrCat("shared_preload_libraries = '", extension, "'\n",
                                draft.fills_ring ? extension + ".trace_ring_size = 8kB\n" : "",
                                conf_lines(scenario, draft)));
  text += paragraph("Then, as a superuser who needs no password, in an empty database:");
  text += indented(
      absl::StrCat("psql -c 'CREATE EXTENSION ", extension, "' -f schema.sql\nperl client.pl"));
  if (!draft.statements.empty()) {
    text += paragraph(
        "The client prints each wrong charge as the server reports it, and exits with 1 if one is "
        "missing. On a server without the patch, pg_waitlab can stand in for the extension.");
  }
  if (options.has_tap_test) text += paragraph("t/001_reproducer.pl does all this as a TAP test.");
  return text;
}

}  // namespace

std::map<std::string, std::string> make_reproducer(Scenario scenario, Host& model,
                                                   const ReproducerOptions& options) {
  if (scenario.is_workload()) throw InputError("a workload cannot be exported");
  std::map<std::string, std::string> files;
  std::optional<Draft> draft;
  std::string account;
  if (!options.steps.empty()) {
    files["steps.txt"] = options.steps;
    account = paragraph(
        "This needs its processes to take their steps in one order, or a fault to strike at one "
        "step. steps.txt has what fails, and each step with its source line.");
  }
  try {
    draft = draft_client(scenario, model);
  } catch (const InputError& obstacle) {
    if (options.steps.empty()) throw;
    account += paragraph(absl::StrCat("There is no client to run: ", obstacle.what(), "."));
  }
  if (draft && !options.steps.empty())
    account += paragraph("The client sends the same messages, but cannot force that.");
  scenario.expectations.clear();
  account += (draft ? draft->findings : "") + indented(print_scenario(scenario));
  if (draft) {
    account += instructions(scenario, *draft, options);
    const std::string checks =
        absl::StrJoin(scenario.checks, ", ",
                      [](std::string* out, const std::string& it) { *out += perl_text(it); });
    files["schema.sql"] = draft->schema;
    files["client.pl"] = perl_client(absl::StrCat(
        "my @statements = (\n", draft->statements,
        ");\n\n# To await is to read replies of these types.\nmy @clients = (\n", draft->clients,
        ");\n\n# A total over both limits holds a wait that is not its account's.\nmy @charges = "
        "(\n",
        draft->charges, ");\nmy @checks = (", checks, ");\nmy $ring_size = '",
        draft->fills_ring ? "8kB" : "", "';\nmy $wal_buffers = '",
        draft->has_ballast ? kSmallWalBuffers : "", "';\n"));
  }
  if (draft && options.has_tap_test) {
    files["t/001_reproducer.pl"] =
        perl_tap_test(options.extension, conf_lines(scenario, *draft), draft->fills_ring);
  }
  account.pop_back();
  files["README.txt"] = account;
  return files;
}

}  // namespace waitlab::sim
