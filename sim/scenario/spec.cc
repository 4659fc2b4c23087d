#include "sim/scenario/spec.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "hooks/trace/input_error.h"

namespace waitlab::sim {
namespace {

class SpecLexer {
 public:
  SpecLexer(std::string_view text, std::string_view name) : text_(text), name_(name) {}

  bool at_end() {
    while (at_ < text_.size() && (absl::ascii_isspace(text_[at_]) || text_[at_] == '#')) {
      at_ = text_[at_] == '#' ? std::min(text_.find('\n', at_), text_.size()) : at_ + 1;
    }
    return at_ == text_.size();
  }

  bool next_is(std::string_view keyword) { return !at_end() && word() == keyword; }

  bool take(std::string_view keyword) {
    if (!next_is(keyword)) return false;
    at_ += keyword.size();
    return true;
  }

  std::string take_name() {
    if (!at_end() && text_[at_] == '"') {
      std::string name = take_enclosed('"', '"');
      while (text_.substr(at_).starts_with('"')) name += '"' + take_enclosed('"', '"');
      return name;
    }
    const std::string_view name = word();
    if (name.empty()) fail("expected a name");
    at_ += name.size();
    return std::string(name);
  }

  // As in PostgreSQL's own reader, the first closing brace ends a block.
  std::string take_sql() {
    if (at_end() || text_[at_] != '{') fail("expected SQL in braces");
    return take_enclosed('{', '}');
  }

  // A step's markers only steady the order of the tester's output.
  void skip_markers() {
    if (!at_end() && text_[at_] == '(') take_enclosed('(', ')');
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(name_, std::ranges::count(text_.substr(0, at_), '\n') + 1, cause);
  }

 private:
  std::string_view word() const {
    const auto end = std::find_if_not(text_.begin() + at_, text_.end(), [](unsigned char letter) {
      return absl::ascii_isalnum(letter) || letter == '_' || letter == '$' || letter >= 0x80;
    });
    return {text_.begin() + at_, end};
  }

  std::string take_enclosed(char opening, char closing) {
    const size_t end = text_.find(closing, at_ + 1);
    if (end == std::string_view::npos) fail(std::string("this ") + opening + " is never closed");
    std::string inside(text_.substr(at_ + 1, end - at_ - 1));
    at_ = end + 1;
    return inside;
  }

  std::string_view text_;
  std::string_view name_;
  size_t at_ = 0;
};

// Each part is already lines of a scenario.
struct SpecSession {
  std::string name;
  std::string setup;
  std::string steps;
  std::string teardown;
};

struct SpecStep {
  size_t session = 0;
  std::string lines;
};

std::string sql_lines(const std::string& sql) {
  const absl::string_view text = absl::StripAsciiWhitespace(sql);
  if (text.empty()) return "";
  return absl::StrCat("  sql ", absl::StrReplaceAll(text, {{"\r\n", "\n  | "}, {"\n", "\n  | "}}),
                      "\n");
}

// A session's name may be any text, and two may be alike.
std::string client_name(std::string name, const std::vector<SpecSession>& earlier) {
  std::ranges::replace_if(
      name, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
  if (name.empty() || !absl::ascii_isalpha(name[0])) name = "s" + name;
  while (std::ranges::count(earlier, name, &SpecSession::name) != 0) name += '_';
  return name;
}

std::string spec_scenario(const std::string& setup, const std::vector<SpecSession>& sessions) {
  std::string text = setup.empty() ? "" : "setup\n" + setup;
  for (const SpecSession& session : sessions) {
    // In the permutation's order nobody waited for what a session kept, but in another one may.
    absl::StrAppend(&text, text.empty() ? "" : "\n", "client ", session.name, "\n", session.setup,
                    session.steps, session.teardown,
                    "  sql ROLLBACK; SELECT pg_advisory_unlock_all()\n");
  }
  return text;
}

}  // namespace

std::vector<std::string> scenarios_of_spec(std::string_view text, std::string_view name) {
  SpecLexer lexer(text, name);
  std::string setup;
  while (lexer.take("setup")) setup += sql_lines(lexer.take_sql());
  // Every run starts from the state after the setup, so nothing needs tearing down.
  if (lexer.take("teardown")) lexer.take_sql();

  std::vector<SpecSession> sessions;
  absl::flat_hash_map<std::string, SpecStep> steps;
  while (lexer.take("session")) {
    SpecSession session = {.name = client_name(lexer.take_name(), sessions)};
    if (lexer.take("setup")) session.setup = sql_lines(lexer.take_sql());
    if (!lexer.next_is("step")) lexer.fail("expected a step");
    while (lexer.take("step")) {
      const std::string step = lexer.take_name();
      if (steps.contains(step)) lexer.fail("there is already a step named " + in_quotes(step));
      steps[step] = {sessions.size(), sql_lines(lexer.take_sql())};
      session.steps += steps[step].lines;
    }
    if (lexer.take("teardown")) session.teardown = sql_lines(lexer.take_sql());
    sessions.push_back(std::move(session));
  }
  if (sessions.empty()) lexer.fail("expected a session");
  if (lexer.at_end()) return {spec_scenario(setup, sessions)};

  std::vector<std::string> scenarios;
  absl::flat_hash_set<std::string> seen;
  while (!lexer.at_end()) {
    if (!lexer.take("permutation")) lexer.fail("expected a session, a step or a permutation");
    for (SpecSession& session : sessions) session.steps.clear();
    do {
      const std::string step = lexer.take_name();
      const auto found = steps.find(step);
      if (found == steps.end()) lexer.fail("there is no step named " + in_quotes(step));
      sessions[found->second.session].steps += found->second.lines;
      lexer.skip_markers();
    } while (!lexer.at_end() && !lexer.next_is("permutation"));
    std::string scenario = spec_scenario(setup, sessions);
    if (seen.insert(scenario).second) scenarios.push_back(std::move(scenario));
  }
  return scenarios;
}

}  // namespace waitlab::sim
