#include "sim/scenario/parse.h"

#include <algorithm>

#include "hooks/trace/input_error.h"
#include "sim/scenario/client_lines.h"
#include "sim/scenario/expectation_lines.h"
#include "sim/scenario/line_reader.h"
#include "sim/scenario/schedule_lines.h"
#include "sim/scenario/setting_lines.h"
#include "sim/scenario/source_lines.h"
#include "sim/scenario/statement_reader.h"
#include "sim/scenario/workload.h"
#include "sim/support/match.h"

namespace waitlab::sim {
namespace {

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

enum class Section : uint8_t { kTop, kStatement, kClient, kProcess, kSetup, kSchedule };

// The words that a line of this section can begin with.
Words first_words_in(Section section) {
  if (section == Section::kStatement) return {kStageNames.begin(), kStageNames.end()};
  if (section == Section::kClient) return first_words<ClientStep>();
  if (section == Section::kProcess) return first_words<ProcessStep>();
  if (section == Section::kSetup) return {"sql"};
  return section == Section::kSchedule ? schedule_words() : Words();
}

class ScenarioParser {
 public:
  Scenario parse(std::string_view text, std::string_view file_name) {
    const std::vector<SourceLine> lines = split_lines(text, file_name);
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
    if (section_ == Section::kSchedule)
      return read_schedule_line(line.words, actors_, scenario_.schedule);
    if (section_ == Section::kSetup)
      return scenario_.setup.push_back(read_text(line.words, "sql TEXT"));
    if (section_ == Section::kStatement) return statements_.add(read_action(line.words, names()));
    Actor& actor = scenario_.actors[actor_];
    if (section_ == Section::kProcess) {
      return actor.process_steps.push_back(read_step<ProcessStep>(line.words, names()));
    }
    actor.client_steps.push_back(read_step<ClientStep>(line.words, names()));
    loops_.take(actor.client_steps.back());
    if (!is<client::Run, client::Repeat>(actor.client_steps.back())) return;
    need_workload(scenario_, first);
    if (const char* why = workload_objection(actor)) throw InputError(why);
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
    if (first == "schedule") return need_word_count(words, 1, "schedule");
    if (first == "setup") {
      section_ = Section::kSetup;
      return need_word_count(words, 1, "setup");
    }
    if (first == "check") return scenario_.checks.push_back(read_text(words, "check QUERY"));
    if (first == "expect") return read_expectation(words, actors_, scenario_.expectations);
    if (read_setting(words, scenario_, /*is_at_start=*/at_first_line_ || in_variant())) return;
    match(
        read_step<Header>(words, names()),
        [&](const header::Statement& it) {
          statements_.begin(it);
          section_ = Section::kStatement;
        },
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
    need_workload(scenario_, "variant");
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
    if (header.copies != 1) need_workload(scenario_, "copies");
    if (!in_variant()) scenario_.actors.emplace_back();
    scenario_.actors[actor_] = header;
    size_t count = 0;
    for (const Actor& actor : scenario_.actors) count += actor.copies;
    if (count > kActorsMax) throw InputError("over the limit of 200 clients and processes");
    loops_ = {};
    section_ = header.is_client ? Section::kClient : Section::kProcess;
  }

  Names names() { return {scenario_.events, statements_.names(), actors_}; }

  Scenario scenario_;
  std::vector<Scenario> finished_;  // The baseline and its variants, while another is being read.
  size_t actor_ = 0;                // The one whose lines are being read.
  LoopCheck loops_;
  bool at_first_line_ = false;
  StatementReader statements_{scenario_};
  NameIndex actors_;
  Section section_ = Section::kTop;
};

}  // namespace

Scenario parse_scenario(std::string_view text, std::string_view file_name) {
  return ScenarioParser().parse(text, file_name);
}

}  // namespace waitlab::sim
