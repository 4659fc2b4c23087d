#include "sim/scenario/parse.h"

#include <algorithm>
#include <bit>

#include "hooks/trace/input_error.h"
#include "sim/scenario/client_lines.h"
#include "sim/scenario/line_reader.h"
#include "sim/scenario/profiles.h"
#include "sim/scenario/workload.h"
#include "sim/support/match.h"

namespace waitlab::sim {
namespace {

struct SourceLine {
  size_t number;
  bool indented;
  Words words;
  std::string text;  // For a line that ends in free text: that, with the lines that continue it.
};

bool ends_in_text(std::string_view first_word) {
  const std::string word = lower_case(first_word);
  return word == "sql" || word == "prepared" || word == "check" || word == "setting";
}

// SQL may hold a #, so such a line has no comment. Returns false if it continues nothing.
bool add_line(std::vector<SourceLine>& lines, size_t number, std::string_view line) {
  Words words = words_of(line);
  if (words.empty()) return true;
  std::string_view rest = line.substr(words[0].data() - line.data());
  if (rest.starts_with('|')) {
    if (lines.empty() || !ends_in_text(lines.back().words[0])) return false;
    lines.back().text.append("\n").append(rest.substr(rest.starts_with("| ") ? 2 : 1));
    return true;
  }
  lines.push_back({number, line[0] == ' ' || line[0] == '\t', words});
  if (!ends_in_text(words[0])) return true;
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t", words[0].size()), rest.size()));
  lines.back().text = rest.substr(0, rest.find_last_not_of(" \t") + 1);
  return true;
}

std::vector<SourceLine> split_lines(std::string_view text, std::string_view file_name) {
  if (text.size() > kScenarioBytesMax) throw InputError(file_name, 0, "over the limit of 4 MiB");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<SourceLine> lines;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
    const auto refuse = [&](const char* cause) { throw InputError(file_name, number, cause); };
    if (number > kScenarioLinesMax) refuse("over the limit of 100,000 lines");
    if (line.size() > kScenarioLineBytesMax) refuse("the line is over the limit of 4,096 bytes");
    if (line.find('\0') != std::string_view::npos)
      refuse("a NUL byte; save the file as UTF-8 text");
    if (!add_line(lines, number, line)) refuse("a | continues only sql, prepared or check");
  }
  for (SourceLine& line : lines) {
    if (!ends_in_text(line.words[0])) continue;
    line.words.resize(1);
    if (!line.text.empty()) line.words.emplace_back(line.text);
  }
  return lines;
}

bool is_among(std::string_view word, const Words& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

Words top_level_words() {
  Words words = first_words<Header>();
  for (const Setting& setting : settings()) words.push_back(setting.name);
  words.insert(words.end(), {"first-position", "faults", "schedule", "expect", "sample-by",
                             "untimed", "setting", "setup", "check"});
  return words;
}

void need_word_count(const Words& words, size_t count, std::string_view form) {
  if (words.size() != count) throw InputError("the form is: " + std::string(form));
}

void need_profile(uint32_t version) {
  if (profile_of(version) != nullptr) return;
  std::string known;
  for (const Profile& profile : kProfiles) known += ' ' + std::to_string(profile.version);
  throw InputError("the model knows only these versions:" + known);
}

enum class Section : uint8_t { kTop, kStatement, kClient, kProcess, kSetup, kSchedule };

Words fault_names() {
  Words names;
  for (const FaultKind& fault : kFaults) names.push_back(fault.name);
  return names;
}

// The words that a line of this section can begin with.
Words first_words_in(Section section) {
  if (section == Section::kStatement) return {kStageNames.begin(), kStageNames.end()};
  if (section == Section::kClient) return first_words<ClientStep>();
  if (section == Section::kProcess) return first_words<ProcessStep>();
  if (section == Section::kSetup) return {"sql"};
  if (section == Section::kTop) return {};
  Words words = fault_names();
  words.insert(words.begin(), kDecisionNames.begin(), kDecisionNames.end());
  return words;
}

class ScenarioParser {
 public:
  Scenario parse(std::string_view text, std::string_view file_name) {
    const std::vector<SourceLine> lines = split_lines(text, file_name);
    for (const Statement& statement : scenario_.statements) declare(statement.name, 0);
    // Actors may watch each other, so their names are gathered first.
    for (const SourceLine& line : lines) {
      const std::string first = lower_case(line.words[0]);
      if ((first == "client" || first == "process") && line.words.size() > 1) {
        actors_.try_emplace(std::string(line.words[1]), static_cast<uint32_t>(actors_.size()));
      }
    }
    for (const SourceLine& line : lines) {
      try {
        at_first_line_ = &line == lines.data();
        parse_line(line);
      } catch (const InputError& error) {
        throw InputError(file_name, line.number, error.what());
      }
    }
    if (scenario_.actors.empty()) throw InputError(file_name, 0, "there is no client or process");
    if (!scenario_.schedule.empty() && scenario_.slot_count() > kSearchThreadsMax) {
      throw InputError(file_name, 0, "a schedule is for at most 64 clients, processes and workers");
    }
    for (uint32_t index = 0; index < kServerThreadsMax && scenario_.needs_real_server(); ++index) {
      const std::string name = server_thread_name(index);
      if (actors_.contains(name)) {
        throw InputError(file_name, 0,
                         in_quotes(name) + " is what a process of the server is called");
      }
    }
    if (finished_.empty()) return std::move(scenario_);
    finished_.push_back(std::move(scenario_));
    Scenario baseline = std::move(finished_.front());
    baseline.variants.assign(finished_.begin() + 1, finished_.end());
    return baseline;
  }

 private:
  void parse_line(const SourceLine& line) {
    static const Words kTopLevelWords = top_level_words();
    const std::string first = lower_case(line.words[0]);
    Words expected = first_words_in(section_);
    const bool fits_section = is_among(first, expected);
    // Indentation is optional, and decides only for a word that could be either.
    if (is_among(first, kTopLevelWords) && !(fits_section && line.indented)) {
      return parse_top_level(first, line.words);
    }
    if (!fits_section) {
      if (!line.indented || section_ == Section::kTop) {
        expected.insert(expected.begin(), kTopLevelWords.begin(), kTopLevelWords.end());
      }
      throw InputError("unknown word " + in_quotes(line.words[0]) + misplaced(first, expected));
    }
    if (section_ == Section::kSchedule) return parse_deviation(line.words);
    if (section_ == Section::kSetup) return add_text(scenario_.setup, line.words, "sql TEXT");
    if (section_ == Section::kStatement) return add_action(read_action(line.words, names()));
    Actor& actor = scenario_.actors[actor_];
    if (section_ == Section::kProcess) {
      return actor.process_steps.push_back(read_step<ProcessStep>(line.words, names()));
    }
    actor.client_steps.push_back(read_step<ClientStep>(line.words, names()));
    loops_.take(actor.client_steps.back());
    if (!is<client::Run, client::Repeat>(actor.client_steps.back())) return;
    need_workload(first);
    if (const char* why = workload_objection(actor)) throw InputError(why);
  }

  static void add_text(std::vector<std::string>& texts, const Words& words, std::string_view form) {
    need_word_count(words, 2, form);
    texts.emplace_back(words[1]);
  }

  void need_workload(std::string_view word) const {
    if (scenario_.is_workload()) return;
    throw InputError(in_quotes(word) + " is for a workload, whose first line is: run-for DURATION");
  }

  static std::string misplaced(std::string_view word, const Words& expected) {
    if (is_among(word, first_words_in(Section::kClient))) return " here; it belongs under a client";
    if (is_among(word, first_words_in(Section::kProcess)))
      return " here; it belongs under a process";
    if (is_among(word, first_words_in(Section::kStatement)))
      return " here; it is a statement's stage";
    return suggestion(word, expected);
  }

  void parse_top_level(const std::string& first, const Words& words) {
    section_ = first == "schedule" ? Section::kSchedule : Section::kTop;
    if (scenario_.is_workload() &&
        is_among(first, {"process", "schedule", "faults", "expect", "setting", "setup", "check"})) {
      throw InputError(in_quotes(first) + " is for a short scenario, which has no run-for line");
    }
    if (first == "sample-by" || first == "untimed") {
      need_workload(first);
      return first == "untimed" ? read_untimed(words, scenario_) : read_sample_by(words, scenario_);
    }
    if (first == "schedule") return need_word_count(words, 1, "schedule");
    if (first == "setup") {
      section_ = Section::kSetup;
      return need_word_count(words, 1, "setup");
    }
    if (first == "check") return add_text(scenario_.checks, words, "check QUERY");
    if (first == "setting") return add_server_setting(words);
    if (first == "expect") return parse_expectation(words);
    if (first == "faults") return parse_faults(words);
    if (first == "first-position") {
      need_word_count(words, 2, "first-position NUMBER");
      scenario_.settings.first_position = read_number(words[1], 0, uint64_t{1} << 60);
      return;
    }
    for (const Setting& setting : settings()) {
      if (setting.name == first) return parse_setting(setting, words);
    }
    match(
        read_step<Header>(words, names()), [&](const header::Statement& it) { add_statement(it); },
        [&](const header::Variant& it) { begin_variant(it.name); },
        [&](const header::Client& it) {
          add_actor({it.name, true, it.type, {}, {}, it.copies});
        },
        [&](const header::Process& it) {
          add_actor({it.name, false, it.type});
        });
  }

  [[nodiscard]] bool in_variant() const { return !finished_.empty(); }

  void begin_variant(const std::string& name) {
    need_workload("variant");
    if (scenario_.actors.empty()) throw InputError("the clients come before the variants");
    finished_.push_back(std::move(scenario_));
    if (finished_.size() > kVariantsMax) throw InputError("over the limit of 15 variants");
    for (const Scenario& earlier : finished_) {
      if (name == earlier.variant_name || name == kBaselineName) {
        throw InputError("there is already a variant " + in_quotes(name));
      }
    }
    scenario_ = finished_.front();
    scenario_.variant_name = name;
  }

  void parse_setting(const Setting& setting, const Words& words) {
    need_word_count(words, 2, std::string(setting.name) + " VALUE");
    Settings& values = scenario_.settings;
    if (setting.needs_workload) need_workload(setting.name);
    if (setting.duration != nullptr) {
      const Duration value = values.*setting.duration = read_duration(words[1]);
      if (setting.is_fixed && value != Duration::of(value.min_ns)) {
        throw InputError(std::string(setting.name) + " cannot be random");
      }
      if (setting.duration == &Settings::run_for) {
        if (!at_first_line_ && !in_variant()) throw InputError("run-for must be the first line");
        if (value.is_zero()) throw InputError("run-for cannot be 0");
      }
    } else if (!setting.words.empty()) {
      values.*setting.number = read_choice(words[1], split(setting.words, "|"), "value");
    } else {
      values.*setting.number =
          static_cast<uint32_t>(read_number(words[1], setting.min, setting.max));
    }
    if (!std::has_single_bit(values.ring_records)) throw InputError("not a power of two");
    need_profile(values.server_version);
  }

  void add_server_setting(const Words& words) {
    constexpr std::string_view kForm = "setting NAME=VALUE";
    add_text(scenario_.server_settings, words, kForm);
    if (words[1].find('=') == std::string_view::npos) need_word_count({}, 1, kForm);
  }

  void parse_faults(const Words& words) {
    for (size_t i = 1; i < words.size(); ++i) {
      scenario_.settings.faults |= 1U << read_choice(words[i], fault_names(), "fault");
    }
  }

  void declare(const std::string& name, uint32_t nesting) {
    if (!statements_.try_emplace(name, static_cast<uint32_t>(statements_.size())).second) {
      throw InputError("there is already a statement " + in_quotes(name));
    }
    nesting_.push_back(nesting);
  }

  void add_statement(const header::Statement& it) {
    const Statement statement = {
        it.name, StatementKind(it.kind), it.statement, it.table, it.rows, {}, it.label, it.id};
    if (!it.label.empty() && !takes_label(statement.kind)) {
      throw InputError("only the statements of savepoints and prepared transactions take 'as'");
    }
    if (is_of_another(statement.kind) != (statement.of != kNobody)) {
      throw InputError(
          "prepare, execute, declare, declare-hold, fetch, close and copy-to, and no others, need "
          "'of'");
    }
    if (statement.of != kNobody) {
      const StatementKind of = scenario_.statements[statement.of].kind;
      const bool is_cursor = statement.kind >= StatementKind::kDeclare;
      if (of != StatementKind::kSelect && (is_cursor || !modifies_rows(of))) {
        throw InputError(is_cursor ? "a cursor or a copy-to is of a select"
                                   : "that kind cannot be prepared");
      }
    }
    section_ = Section::kStatement;
    if (in_variant()) return redefine(statement);
    if (statements_.size() == kBuiltInStatementCount + kStatementsMax)
      throw InputError("over the limit of 20,000 statements");
    declare(statement.name, statement.of == kNobody ? 0 : nesting_[statement.of] + 1);
    statement_ = scenario_.statements.size();
    scenario_.statements.push_back(statement);
  }

  // Others rely on its kind and on how deep its calls go, so those stay.
  void redefine(const Statement& statement) {
    statement_ = read_name(statement.name, statements_, "statement");
    Statement& old = scenario_.statements[statement_];
    if (statement_ < kBuiltInStatementCount) throw InputError("that statement is built in");
    if (statement.kind != old.kind || statement.of != old.of) {
      throw InputError("a variant cannot change a statement's kind");
    }
    old = statement;
  }

  void add_action(Action action) {
    const uint32_t target = action.target();
    Statement& statement = scenario_.statements[statement_];
    if (target == statement_) throw InputError("a statement cannot run itself");
    if (const char* why = objection(scenario_, statement, action)) throw InputError(why);
    if (target != kNobody && in_variant()) {
      if (target > statement_ || nesting_[target] >= nesting_[statement_]) {
        throw InputError("a variant can run only earlier statements, and nest them no deeper");
      }
    } else if (target != kNobody) {
      nesting_.back() = std::max(nesting_.back(), nesting_[target] + 1);
      if (nesting_.back() > kNestingMax) throw InputError("over the limit of 16 nested statements");
    }
    statement.actions.push_back(std::move(action));
  }

  void add_actor(const Actor& header) {
    actor_ = actors_.at(header.name);
    if (in_variant() && actor_ >= scenario_.actors.size()) {
      throw InputError("a variant cannot add a client, only define one anew");
    }
    if (!in_variant() && actor_ != scenario_.actors.size()) {
      throw InputError("there is already a client or process " + in_quotes(header.name));
    }
    if (header.name.starts_with("worker") &&
        header.name.find_first_not_of("0123456789", 6) == std::string::npos) {
      throw InputError(in_quotes(header.name) + " is what a parallel worker is called");
    }
    if (header.copies != 1) need_workload("copies");
    if (!in_variant()) scenario_.actors.emplace_back();
    scenario_.actors[actor_] = header;
    size_t count = 0;
    for (const Actor& actor : scenario_.actors) count += actor.copies;
    if (count > kActorsMax) throw InputError("over the limit of 200 clients and processes");
    loops_ = {};
    section_ = header.is_client ? Section::kClient : Section::kProcess;
  }

  void parse_deviation(const Words& words) {
    NameIndex threads = actors_;
    for (uint32_t index = 0; index < kServerThreadsMax; ++index) {
      threads.try_emplace(server_thread_name(index), actors_.size() + index);
    }
    for (uint32_t worker = 0; worker < kWorkersMax; ++worker) {
      threads["worker" + std::to_string(worker + 1)] =
          static_cast<uint32_t>(actors_.size() + worker);
    }
    const uint32_t word = read_choice(words[0], first_words_in(Section::kSchedule), "word");
    const Decision decision = word < kDecisionNames.size() ? Decision(word) : Decision::kFault;
    const bool switches = decision <= Decision::kResume;
    const char* const tail = switches ? " for ACTOR" : decision == Decision::kStale ? " by N" : "";
    need_word_count(words, *tail != 0 ? 6 : 4, lower_case(words[0]) + " ACTOR at STEP" + tail);
    read_choice(words[2], Words{"at"}, "word");
    Deviation deviation = {decision, read_name(words[1], threads, "client or process"),
                           static_cast<uint32_t>(read_number(words[3], 0, UINT32_MAX))};
    if (decision == Decision::kFault) {
      deviation.value = word - uint32_t{kDecisionNames.size()};
    } else if (decision != Decision::kSpurious) {
      read_choice(words[4], Words{switches ? "for" : "by"}, "word");
      deviation.value = switches ? read_name(words[5], threads, "client or process")
                                 : static_cast<uint32_t>(read_number(words[5], 1, kCountMax));
    }
    scenario_.schedule.push_back(deviation);
  }

  void parse_expectation(const Words& words) {
    if (words.size() < 4) {
      throw InputError(
          "the forms are: expect RULE wrong|unknown DURATION, and "
          "expect order CLIENT [on VERSION] EVENTS");
    }
    if (read_choice(words[1], Words{"order", "reference", "exact"}, "expectation") == 0) {
      return parse_order(words);
    }
    need_word_count(words, 4, "expect RULE wrong|unknown DURATION");
    const uint32_t kind = read_choice(words[2], Words{"wrong", "unknown"}, "measure");
    scenario_.expectations.push_back({.kind = static_cast<Expectation::Kind>(kind),
                                      .of = lower_case(words[1]),
                                      .duration_ns = read_duration(words[3]).min_ns});
  }

  void parse_order(const Words& words) {
    if (words[2] != "worker") read_name(words[2], actors_, "client");
    Expectation wanted = {.kind = Expectation::Kind::kOrder, .of = std::string(words[2])};
    size_t next = 3;
    if (lower_case(words[3]) == "on") {
      if (words.size() < 6) throw InputError("the form is: expect order CLIENT on VERSION EVENTS");
      wanted.server_version = static_cast<uint32_t>(read_number(words[4], 15, 18));
      next = 5;
    }
    // A long order goes on over several lines.
    std::vector<Expectation>& all = scenario_.expectations;
    if (all.empty() || all.back().kind != wanted.kind || all.back().of != wanted.of ||
        all.back().server_version != wanted.server_version) {
      all.push_back(wanted);
    }
    for (std::string& order = all.back().order; next < words.size(); ++next) {
      order.append(order.empty() ? "" : " ").append(words[next]);
    }
  }

  Names names() { return {scenario_.events, statements_, actors_}; }

  Scenario scenario_;
  std::vector<Scenario> finished_;  // The baseline and its variants, while another is being read.
  size_t statement_ = 0;            // These two: the one whose lines are being read.
  size_t actor_ = 0;
  LoopCheck loops_;
  bool at_first_line_ = false;
  NameIndex statements_;
  NameIndex actors_;
  std::vector<uint32_t> nesting_;  // How deep each statement's calls go.
  Section section_ = Section::kTop;
};

}  // namespace

Scenario parse_scenario(std::string_view text, std::string_view file_name) {
  return ScenarioParser().parse(text, file_name);
}

}  // namespace waitlab::sim
