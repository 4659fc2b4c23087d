#include "sim/reproducer/reproducer.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <set>

#include "sim/check/checker.h"
#include "sim/reproducer/client_steps.h"
#include "sim/reproducer/perl.h"
#include "sim/scenario/client_lines.h"
#include "sim/scenario/print.h"
#include "sim/search/mistakes.h"
#include "sim/search/owner_names.h"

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

// The event that a real server shows for one of the model's; empty if it may show none.
std::string real_event(const Scenario& scenario, const EventName& name) {
  for (const Statement& statement : scenario.statements) {
    for (const Action& action : statement.actions) {
      const auto* wait = as<action::Wait>(action.deed);
      if (wait != nullptr && scenario.events.label_of(wait->event) == name.label())
        return "PgSleep";
    }
  }
  return name.event == "ClientRead" || name.event == "WalWrite" || name.event == "relation"
             ? name.event
             : "";
}

// What the server's function calls an account, once query ids are turned into names.
std::string account_name(const Judge& judge, const Charge& charge) {
  const Scenario& scenario = judge.scenario();
  if (charge.account.bucket != Bucket::kStatement)
    return std::string(bucket_name(charge.account.bucket));
  // A worker runs under its leader's query id.
  const Cause& cause = *judge.cause(charge.backend, charge.row);
  const Request* leader = cause.in_worker ? judge.requests().find(cause.label.owner) : nullptr;
  for (uint32_t index = 0; index < scenario.statements.size(); ++index) {
    const Statement& it = scenario.statements[index];
    if (leader != nullptr ? leader->statement == index
                          : charge.account.query_id == scenario.query_id_of(it))
      return it.name;
  }
  return "";
}

// The rule's mistakes, each as a total that has more in it than the waits that belong there.
std::string predicted_charges(const JudgedTrace& trace) {
  struct Total {
    int64_t right_ns = 0;
    int64_t wrong_ns = 0;
    std::set<std::string> owners;
  };
  const Judge& judge = trace.judge;
  const OwnerNames names(judge);
  std::map<std::array<std::string, 3>, Total> totals;
  for (const Charge& charge : trace.reference.charges) {
    const Row& wait = judge.trace().backends[charge.backend].rows[charge.row];
    const Cause& cause = *judge.cause(charge.backend, charge.row);
    const std::string event = real_event(judge.scenario(), judge.trace().names[wait.name]);
    if (event.empty() || cause.exiting) continue;
    const uint32_t slot = judge.recording().backends[charge.backend].slot;
    Total& total = totals[{cause.in_worker ? "a worker" : judge.scenario().slot_name(slot),
                           account_name(judge, charge), event}];
    const bool is_mistaken =
        charge.judgement == Judgement::kWrong || charge.judgement == Judgement::kUnknown;
    (is_mistaken ? total.wrong_ns : total.right_ns) += wait.value;
    if (is_mistaken)
      total.owners.insert((cause.in_worker ? "its leader's " : "") +
                          names.truth(judge.truth(charge.backend, charge.row)));
  }
  std::string charges;
  for (const auto& [key, total] : totals) {
    if (total.owners.empty()) continue;
    // How long the WAL takes is the server's affair.
    const int64_t over_ns = key[2] == "WalWrite" ? 0 : total.right_ns + total.wrong_ns / 2;
    absl::StrAppendFormat(
        &charges,
        "\t{ process => %s, account => %s, event => %s,\n\t  over_ms => %d / 1e6, owner => %s },\n",
        perl_text(key[0]), perl_text(key[1]), perl_text(key[2]), over_ns,
        perl_text(absl::StrJoin(total.owners, " or ")));
  }
  return charges;
}

bool has_wrapped(const Judge& judge) {
  const auto first_seq = static_cast<int64_t>(judge.scenario().settings.first_position);
  return std::ranges::any_of(judge.trace().backends, [&](const BackendTrace& it) {
    return !it.rows.empty() && it.rows[0].seq != first_seq;
  });
}

Draft draft_stated(Scenario scenario, Host& model) {
  // The client turns on both for itself, before its first message.
  scenario.settings.query_ids = 1;
  scenario.settings.spans_as_patch = 0;
  if (scenario.settings.capture != WAITLAB_TRACE)
    throw InputError("a reproducer traces from the start");
  const Run run = model.play(scenario, {.keep_notes = true});
  Checker checker(scenario, model.features());
  checker.finish(run.history);
  const JudgedTrace& trace = checker.traces()[0];
  Draft draft = {.charges = predicted_charges(trace), .fills_ring = has_wrapped(trace.judge)};
  const PlainSql sql = plain_sql_of(scenario, draft.fills_ring);
  draft.schema = sql.schema;
  for (const Mistake& it : mistakes_of(trace.reference, trace, run.history))
    draft.findings += paragraph(it.summary);
  if (draft.findings.empty())
    draft.findings = paragraph("The rule should charge every wait to its true owner.");
  draft.findings += paragraph(
      "The rule is pg_wait_event_trace_by_statement(). On the server, each wait that a "
      "statement states below is a pg_sleep(), and so shows as Timeout:PgSleep.");
  for (size_t index = 0; index < sql.statements.size(); ++index) {
    const PlainStatement& it = sql.statements[index];
    absl::StrAppend(&draft.statements, "\t{ name => ", perl_text(scenario.statements[index].name),
                    ", naps => [", absl::StrJoin(it.parameters, ", "), "], ",
                    it.needs_warm_up ? "warm_up => 1, " : "", "sql => ", perl_text(it.sql),
                    " },\n");
  }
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

std::string conf_lines(const Scenario& scenario) {
  std::string lines;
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
                                conf_lines(scenario)));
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
        ");\n\n# A total over over_ms holds a wait that is not its account's.\nmy @charges = (\n",
        draft->charges, ");\nmy @checks = (", checks, ");\nmy $ring_size = '",
        draft->fills_ring ? "8kB" : "", "';\n"));
  }
  if (draft && options.has_tap_test) {
    files["t/001_reproducer.pl"] =
        perl_tap_test(options.extension, conf_lines(scenario), draft->fills_ring);
  }
  account.pop_back();
  files["README.txt"] = account;
  return files;
}

}  // namespace waitlab::sim
