#include "sim/scenario/line_reader.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "hooks/trace/duration.h"
#include "hooks/trace/input_error.h"

namespace waitlab::sim {
namespace {

bool is_placeholder(std::string_view word) { return word[0] >= 'A' && word[0] <= 'Z'; }
bool is_keyword(std::string_view word) {
  return !is_placeholder(word) && word.find('|') == std::string_view::npos;
}

uint32_t read_io(std::string_view word) {
  const Words parts = split(word, "/");
  if (parts.size() != 3) {
    throw InputError(in_quotes(word) + " is not a kind of I/O such as relation/normal/read");
  }
  return io_code({static_cast<uint8_t>(read_choice(parts[0], kIoObjectNames, "I/O object")),
                  static_cast<uint8_t>(read_choice(parts[1], kIoContextNames, "I/O context")),
                  static_cast<uint8_t>(read_choice(parts[2], kIoOperationNames, "I/O operation"))});
}

KeyRange read_keys(std::string_view word) {
  const size_t dots = word.find("..");
  const auto first = static_cast<uint32_t>(read_number(word.substr(0, dots), 0, kCountMax));
  if (dots == std::string_view::npos) return {first, first};
  return {first, static_cast<uint32_t>(read_number(word.substr(dots + 2), first, kCountMax))};
}

uint32_t read_percent(std::string_view word) {
  if (!word.ends_with('%')) throw InputError(in_quotes(word) + " is not a share such as 40%");
  return static_cast<uint32_t>(read_number(word.substr(0, word.size() - 1), 0, 100));
}

int64_t read_signed(std::string_view word, int64_t min, int64_t max) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size() || value < min || value > max) {
    throw InputError(in_quotes(word) + " is not a whole number from " + std::to_string(min) +
                     " to " + std::to_string(max));
  }
  return value;
}

int64_t read_length(std::string_view word) {
  if (word == "-") return -1;
  if (word.starts_with("-*"))
    return -static_cast<int64_t>(read_number(word.substr(2), 1, kCountMax));
  const Duration length = read_duration(word);
  if (length != Duration::of(length.min_ns)) throw InputError("a series cannot be random");
  return length.min_ns;
}

void read_field(std::string_view field, std::string_view word, const Names& names,
                const StepFields& to) {
  const auto number = [&](uint32_t min, uint32_t max = kCountMax) {
    return static_cast<uint32_t>(read_number(word, min, max));
  };
  const auto statement = [&] { return read_name(word, names.statements, "statement"); };
  if (field == "SQLSTATE" && word.size() != 5) {
    throw InputError(in_quotes(word) + " is not an SQLSTATE such as 40001");
  }
  if (field == "EVENT") *to.event = names.events.code_of(event_label(word));
  if (field == "DURATION") *to.duration = read_duration(word);
  if (field == "TIMES") *to.times = number(1);
  if (field == "ROWS") *to.rows = number(0);
  if (field == "COUNT") *to.count = number(0);
  if (field == "COPIES") *to.copies = number(1, kActorsMax);
  if (field == "LEAP") *to.leap_ns = read_signed(word, -kLeapNsMax, kLeapNsMax);
  if (field == "ID") *to.id = read_signed(word, INT64_MIN, INT64_MAX);
  if (field == "KEYS") *to.keys = read_keys(word);
  if (field == "BUFFERED") *to.buffered = read_percent(word);
  if (field == "CACHED") *to.cached = read_percent(word);
  if (field == "STATEMENT") *to.statement = statement();
  if (field == "STATEMENTS") to.statements->push_back(statement());
  if (field == "ACTOR") *to.actor = read_name(word, names.actors, "client or process");
  if (field == "KIND") *to.kind = read_choice(word, kStatementKindNames, "kind of statement");
  if (field == "TYPE") *to.type = read_choice(word, kBackendTypeNames, "backend type");
  if (field == "IO") *to.io = read_io(word);
  if (field == "NAME") *to.name = word;
  if (field == "PORTAL") *to.portal = word;
  if (field == "TABLE") *to.table = word;
  if (field == "SQLSTATE") *to.sqlstate = word;
  if (field == "TEXT") *to.text = word;
  if (field == "SERIES") *to.series = word;
  if (field == "LENGTHS") to.lengths->push_back(read_length(word));
  if (field == "LABEL") *to.label = word;
  if (is_placeholder(field)) return;
  const uint32_t choice =
      read_choice(word, split(field, "|"), is_keyword(field) ? "word" : "choice");
  if (!is_keyword(field)) *to.choice = static_cast<uint8_t>(choice);
}

// An optional group that begins with a field takes any word but a later group's keyword, or one
// that a later field cannot do without.
bool is_present(std::span<const Group> groups, std::span<const std::string_view> words) {
  if (std::ssize(words) <= std::ranges::count(groups, false, &Group::optional)) return false;
  const std::string lowered = lower_case(words[0]);
  if (is_keyword(groups[0].words[0])) return lowered == groups[0].words[0];
  return std::ranges::none_of(groups, [&](const Group& it) { return it.words[0] == lowered; });
}

void read_form(std::span<const std::string_view> words, const Names& names, const StepFields& to,
               const char* prefix) {
  const std::string usage = "; the form is: " + (prefix + std::string(to.form));
  const std::vector<Group> groups = groups_of(to.form);
  Words unused_keywords;
  for (size_t index = 0; index < groups.size(); ++index) {
    const Group& group = groups[index];
    if (group.optional && !is_present(std::span(groups).subspan(index), words)) {
      if (is_keyword(group.words[0])) unused_keywords.push_back(group.words[0]);
      continue;
    }
    for (const std::string_view field : group.words) {
      if (words.empty()) throw InputError(std::string(field) + " is missing" + usage);
      do {
        read_field(field, words[0], names, to);
        words = words.subspan(1);
      } while ((field == "STATEMENTS" || field == "LENGTHS") && !words.empty());
    }
  }
  if (words.empty()) return;
  const std::string hint = suggestion(words[0], unused_keywords);
  throw InputError("unexpected " + in_quotes(words[0]) + (hint.empty() ? usage : hint));
}

template <typename Variant>
std::optional<Variant> blank_step_for(std::string_view first_word) {
  static const std::vector<Variant> kBlanks = blank_steps<Variant>();
  const Words& firsts = first_words<Variant>();
  const auto found = std::ranges::find(firsts, first_word);
  return found == firsts.end() ? std::nullopt : std::optional(kBlanks[found - firsts.begin()]);
}

}  // namespace

template <typename Variant>
const Words& first_words() {
  static const Words kWords = [] {
    Words words;
    for (const Variant& blank : blank_steps<Variant>()) {
      words.push_back(split(fields_of(blank).form, " ")[0]);
    }
    return words;
  }();
  return kWords;
}

template <typename Variant>
Variant read_step(const Words& words, const Names& names) {
  std::optional<Variant> step = blank_step_for<Variant>(lower_case(words[0]));
  if (!step) {
    throw InputError("unknown word " + in_quotes(words[0]) +
                     suggestion(words[0], first_words<Variant>()));
  }
  read_form(words, names, fields_of(*step), "");
  return std::move(*step);
}

template const Words& first_words<Header>();
template const Words& first_words<ClientStep>();
template const Words& first_words<ProcessStep>();
template Header read_step(const Words&, const Names&);
template ClientStep read_step(const Words&, const Names&);
template ProcessStep read_step(const Words&, const Names&);

// The stage comes first, and a wait has its event in place of a verb.
Action read_action(const Words& words, const Names& names) {
  const auto stage = static_cast<Stage>(read_choice(words[0], kStageNames, "stage"));
  if (words.size() < 2) throw InputError("a stage needs an action, such as IO:DataFileRead 4ms");
  const bool is_wait = words[1].find(':') != std::string::npos;
  std::optional<Deed> deed = blank_step_for<Deed>(is_wait ? "EVENT" : lower_case(words[1]));
  if (!deed) {
    throw InputError(in_quotes(words[1]) + " is neither an action nor a wait event such as " +
                     "IO:DataFileRead" +
                     suggestion(words[1], std::span(first_words<Deed>()).subspan(1)));
  }
  read_form(std::span(words).subspan(1), names, fields_of(*deed), "STAGE ");
  return {stage, std::move(*deed)};
}

uint32_t read_choice(std::string_view word, std::span<const std::string_view> choices,
                     std::string_view what) {
  const auto found = std::find(choices.begin(), choices.end(), lower_case(word));
  if (found != choices.end()) return static_cast<uint32_t>(found - choices.begin());
  std::string hint = suggestion(word, choices);
  if (hint.empty()) {
    for (const std::string_view choice : choices) {
      hint.append(hint.empty() ? "; expected " : ", ").append(choice);
    }
  }
  throw InputError("unknown " + std::string(what) + ' ' + in_quotes(word) + hint);
}

uint32_t read_name(std::string_view word, const NameIndex& names, std::string_view what) {
  if (const auto found = names.find(std::string(word)); found != names.end()) return found->second;
  Words known;
  for (const auto& entry : names) known.push_back(entry.first);
  std::sort(known.begin(), known.end());
  throw InputError("unknown " + std::string(what) + ' ' + in_quotes(word) +
                   suggestion(word, known));
}

uint64_t read_number(std::string_view word, uint64_t min, uint64_t max) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size() || value < min || value > max) {
    throw InputError(in_quotes(word) + " is not a whole number from " + std::to_string(min) +
                     " to " + std::to_string(max));
  }
  return value;
}

Duration read_duration(std::string_view word) {
  const auto read_one = [&](std::string_view text) {
    const std::optional<int64_t> ns = text == "0" ? 0 : parse_duration_ns(text);
    if (!ns || *ns < 0) {
      throw InputError(in_quotes(word) + " is not a duration such as 4ms; the units are ns, us, " +
                       "ms and s");
    }
    if (*ns > kDurationNsMax) throw InputError(in_quotes(word) + " is over the limit of 3600s");
    return *ns;
  };
  if (word.starts_with('~')) return {.tail_ns = read_one(word.substr(1))};
  const size_t plus = word.find("+~");
  const std::string_view range = word.substr(0, plus);
  const size_t dots = range.find("..");
  Duration duration = Duration::of(read_one(range.substr(0, dots)));
  if (dots != std::string_view::npos) duration.max_ns = read_one(range.substr(dots + 2));
  if (plus != std::string_view::npos) duration.tail_ns = read_one(word.substr(plus + 2));
  if (duration.min_ns > duration.max_ns) throw InputError(in_quotes(word) + " is an empty range");
  return duration;
}

std::string read_text(const Words& words, std::string_view form) {
  need_word_count(words, 2, form);
  return std::string(words[1]);
}

void need_word_count(const Words& words, size_t count, std::string_view form) {
  if (words.size() != count) throw InputError("the form is: " + std::string(form));
}

void need_workload(const Scenario& scenario, std::string_view word) {
  if (scenario.is_workload()) return;
  throw InputError(in_quotes(word) + " is for a workload, whose first line is: run-for DURATION");
}

}  // namespace waitlab::sim
