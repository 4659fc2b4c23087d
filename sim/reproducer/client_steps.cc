#include "sim/reproducer/client_steps.h"

#include <absl/strings/str_cat.h>

#include <map>

#include "hooks/trace/input_error.h"
#include "sim/reproducer/perl.h"
#include "sim/reproducer/stand_ins.h"
#include "sim/scenario/print.h"
#include "sim/support/match.h"

namespace waitlab::sim {
namespace {

std::string perl_step(const char* verb, const std::vector<std::string>& arguments = {}) {
  std::string step = "[ " + perl_text(verb);
  for (const std::string& argument : arguments) absl::StrAppend(&step, ", ", perl_text(argument));
  return step + " ]";
}

[[noreturn]] void refuse_line(const Scenario& scenario, const Actor& client,
                              const ClientStep& step) {
  throw InputError("a stock client cannot do " + in_quotes(print_step(scenario, step)) +
                   " of the client " + in_quotes(client.name));
}

// For each message, the replies to it that the Perl client looks at, by their type bytes.
std::vector<std::string> replies_in(const Life& life) {
  constexpr std::string_view kAwaited = "123CEGIZs";
  std::vector<std::string> replies;
  for (const Note& note : life.notes) {
    if (note.text == "<E:08006") break;  // The answer to its hanging up in a COPY.
    if (note.kind == Note::Kind::kMessage) {
      replies.emplace_back();
    } else if (!replies.empty() && note.text.starts_with('<') &&
               kAwaited.find(note.text[1]) != std::string::npos) {
      replies.back() += note.text[1];
    }
  }
  return replies;
}

// `prepared` has the statement of each name so far. Empty for a message that it cannot send.
std::string message_step(const Scenario& scenario, const PlainSql& sql, const Message& sent,
                         std::map<std::string, uint32_t>& prepared) {
  using namespace message;
  return match(
      sent,
      [&](const Query& it) {
        std::vector<std::string> names;
        names.reserve(it.statements.size());
        for (const uint32_t index : it.statements) names.push_back(scenario.statements[index].name);
        return perl_step("query", names);
      },
      [&](const Parse& it) {
        prepared[it.name] = it.statement;
        return perl_step("parse", {it.name, scenario.statements[it.statement].name});
      },
      [&](const Bind& it) {
        std::vector<std::string> words = {it.name, it.portal};
        if (prepared.contains(it.name)) {
          for (const PlainParameter& parameter : sql.statements[prepared.at(it.name)].parameters)
            words.push_back(parameter.value);
        }
        return perl_step("bind", words);
      },
      [&](const DescribeStatement& it) {
        // It would have to wait for a lock, since it reads no parameter.
        const bool waits =
            prepared.contains(it.name) && !sql.statements[prepared.at(it.name)].parameters.empty();
        return waits ? std::string() : perl_step("describe", {"S", it.name});
      },
      [](const DescribePortal& it) {
        return perl_step("describe", {"P", it.portal});
      },
      [](const Execute& it) {
        return perl_step("execute", {it.portal, std::to_string(it.count)});
      },
      [](const ClosePortal& it) {
        return perl_step("close", {"P", it.portal});
      },
      [](const CloseStatement& it) {
        return perl_step("close", {"S", it.name});
      },
      [](const Sync&) { return perl_step("sync"); },
      [](const Flush&) { return perl_step("flush"); },
      [](const CopyData&) { return perl_step("copy_data"); },
      [](const CopyDone&) { return perl_step("copy_done"); },
      [](const CopyFail&) { return perl_step("copy_fail"); },
      [](const FunctionCall&) { return std::string(); });
}

}  // namespace

std::vector<std::string> stated_steps(const Scenario& scenario, const Actor& client,
                                      const PlainSql& sql, const Life& life) {
  if (client.backend_type == kWalsenderType)
    throw InputError("a reproducer cannot have the replication client " + in_quotes(client.name));
  const std::vector<std::string> replies = replies_in(life);
  std::map<std::string, uint32_t> prepared;
  std::vector<std::string> steps;
  size_t message_count = 0;
  std::string due;
  bool is_flushed = true;
  bool is_copying = false;
  const auto await = [&] {
    if (!std::exchange(is_flushed, true)) steps.push_back(perl_step("flush"));
    steps.push_back(perl_step("await", {std::exchange(due, "")}));
  };
  for (const ClientStep& step : client.client_steps) {
    if (const auto* message = as<Message>(step)) {
      steps.push_back(message_step(scenario, sql, *message, prepared));
      if (steps.back().empty()) refuse_line(scenario, client, step);
      if (message_count < replies.size()) due += replies[message_count++];
      if (!due.empty()) is_copying = due.back() == 'G';
      is_flushed = is<message::Query, message::Sync, message::Flush>(step);
    } else if (const auto* pause = as<client::Pause>(step)) {
      await();
      steps.push_back(perl_step("pause", {seconds_text(pause->duration)}));
    } else if (const auto* interrupt = as<client::CatchUp>(step)) {
      // A COPY puts it off, and every other client would be interrupted too.
      if (!stand_in_for(*interrupt) || is_copying || scenario.actors.size() != 1)
        refuse_line(scenario, client, step);
      await();
      steps.push_back(perl_step("catch_up"));
    } else if (!is<client::Observe, client::Series>(step)) {
      refuse_line(scenario, client, step);
    }
  }
  await();
  return steps;
}

std::vector<std::string> sql_steps(const Scenario& scenario, const Actor& client) {
  std::vector<std::string> steps;
  bool needs_sync = false;
  const auto sync = [&] {
    steps.insert(steps.end(), {perl_step("sync"), perl_step("await_ready")});
    needs_sync = false;
  };
  for (const ClientStep& step : client.client_steps) {
    if (is<message::Sync>(step) || (needs_sync && is<client::Sql>(step))) sync();
    if (const auto* query = as<client::Sql>(step)) {
      steps.push_back(perl_step("sql", {query->text}));
    } else if (const auto* prepared = as<client::Prepared>(step)) {
      steps.push_back(perl_step("prepared", {prepared->text}));
      needs_sync = true;
    } else if (const auto* pause = as<client::Pause>(step)) {
      steps.push_back(perl_step("pause", {seconds_text(pause->duration)}));
    } else if (is<client::Reconnect>(step)) {
      steps.push_back(perl_step("reconnect"));
      needs_sync = false;
    } else if (is<client::HangUp>(step)) {
      steps.push_back(perl_step("hang_up"));
      needs_sync = false;
    } else if (is<message::Flush>(step)) {
      steps.push_back(perl_step("flush"));
    } else if (!is<message::Sync, client::Observe, client::Series>(step)) {
      refuse_line(scenario, client, step);
    }
  }
  steps.push_back(perl_step("await", {""}));
  return steps;
}

}  // namespace waitlab::sim
