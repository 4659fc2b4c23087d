#include "sim/scenario/line_reader.h"

#include <algorithm>
#include <charconv>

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

void read_keys(std::string_view word, Step& step) {
  const size_t dots = word.find("..");
  step.count = static_cast<uint32_t>(read_number(word.substr(0, dots), 0, kCountMax));
  if (dots == std::string_view::npos) return;
  step.option =
      static_cast<uint32_t>(read_number(word.substr(dots + 2), step.count, kCountMax)) - step.count;
}

uint32_t read_percent(std::string_view word) {
  if (!word.ends_with('%')) throw InputError(in_quotes(word) + " is not a share such as 40%");
  return static_cast<uint32_t>(read_number(word.substr(0, word.size() - 1), 0, 100));
}

void read_field(std::string_view field, std::string_view word, const Names& names, Step& step) {
  const auto number = [&](uint32_t min) {
    return static_cast<uint32_t>(read_number(word, min, kCountMax));
  };
  if (field == "STAGE") {
    step.stage = static_cast<Stage>(read_choice(word, kStageNames, "stage"));
  } else if (field == "EVENT") {
    step.event = names.events.code_of(word);
  } else if (field == "DURATION") {
    step.duration = read_duration(word);
  } else if (field == "TIMES") {
    step.times = number(1);
  } else if (field == "ROWS") {
    step.times = number(0);
  } else if (field == "COUNT") {
    step.count = number(0);
  } else if (field == "COPIES") {
    step.count = static_cast<uint32_t>(read_number(word, 1, kActorsMax)) - 1;
  } else if (field == "KEYS") {
    read_keys(word, step);
  } else if (field == "BUFFERED") {
    step.count = read_percent(word);
  } else if (field == "CACHED") {
    step.option = read_percent(word);
  } else if (field == "STATEMENT") {
    step.target = read_name(word, names.statements, "statement");
  } else if (field == "STATEMENTS") {
    step.statements.push_back(read_name(word, names.statements, "statement"));
  } else if (field == "ACTOR") {
    step.target = read_name(word, names.actors, "client or process");
  } else if (field == "KIND") {
    step.option = read_choice(word, kStatementKindNames, "kind of statement");
  } else if (field == "TYPE") {
    step.times = read_choice(word, kBackendTypeNames, "backend type");
  } else if (field == "IO") {
    step.io = read_io(word);
  } else if (field == "PORTAL" || field == "TABLE") {
    step.portal = word;
  } else if (field == "SQLSTATE" && word.size() != 5) {
    throw InputError(in_quotes(word) + " is not an SQLSTATE such as 40001");
  } else if (is_placeholder(field)) {
    step.name = word;
  } else {
    step.option = read_choice(word, split(field, "|"), is_keyword(field) ? "word" : "choice");
  }
}

// An optional group that begins with a field takes any word but a later group's keyword.
bool is_present(const std::vector<Group>& groups, size_t index, std::string_view word) {
  const std::string lowered = lower_case(word);
  if (is_keyword(groups[index].words[0])) return lowered == groups[index].words[0];
  return std::none_of(groups.begin() + static_cast<ptrdiff_t>(index), groups.end(),
                      [&](const Group& later) { return later.words[0] == lowered; });
}

Step read_form(const Form& form, const Words& words, const Names& names) {
  const std::string usage = "; the form is: " + std::string(form.pattern);
  const std::vector<Group> groups = groups_of(form.pattern);
  Step step = {.verb = form.verb};
  Words unused_keywords;
  size_t next = 0;
  for (size_t index = 0; index < groups.size(); ++index) {
    const Group& group = groups[index];
    if (group.optional && (next == words.size() || !is_present(groups, index, words[next]))) {
      if (is_keyword(group.words[0])) unused_keywords.push_back(group.words[0]);
      continue;
    }
    for (const std::string_view field : group.words) {
      if (next == words.size()) throw InputError(std::string(field) + " is missing" + usage);
      Step ignored;
      read_field(field, words[next++], names, is_keyword(field) ? ignored : step);
      while (field == "STATEMENTS" && next < words.size()) {
        read_field(field, words[next++], names, step);
      }
    }
  }
  if (next == words.size()) return step;
  const std::string hint = suggestion(words[next], unused_keywords);
  throw InputError("unexpected " + in_quotes(words[next]) + (hint.empty() ? usage : hint));
}

std::string_view nth_word(const Form& form, size_t index) {
  return split(form.pattern, " ").at(index);
}

// In a statement the verb comes second, after the stage, and a wait has an event in its place.
const Form& action_form(const Words& words) {
  read_choice(words[0], kStageNames, "stage");
  if (words.size() < 2) throw InputError("a stage needs an action, such as IO:DataFileRead 4ms");
  const std::string verb = words[1].find(':') != std::string::npos ? "EVENT" : lower_case(words[1]);
  Words verbs;
  for (const Form& form : forms()) {
    if (form.section != Section::kStatement) continue;
    if (nth_word(form, 1) == verb) return form;
    if (form.verb != Verb::kWait) verbs.push_back(nth_word(form, 1));
  }
  throw InputError(in_quotes(words[1]) + " is neither an action nor a wait event such as " +
                   "IO:DataFileRead" + suggestion(words[1], verbs));
}

}  // namespace

Words first_words(Section section) {
  if (section == Section::kStatement) return {kStageNames.begin(), kStageNames.end()};
  Words words;
  for (const Form& form : forms()) {
    if (form.section == section) words.push_back(form.pattern.substr(0, form.pattern.find(' ')));
  }
  return words;
}

Step read_step(Section section, const Words& words, const Names& names) {
  if (section == Section::kStatement) return read_form(action_form(words), words, names);
  const std::string verb = lower_case(words[0]);
  const Form* chosen = nullptr;
  for (const Form& form : forms()) {
    if (form.section != section || form.pattern.substr(0, form.pattern.find(' ')) != verb) continue;
    // Forms that share a verb are listed longest first.
    if (chosen == nullptr || split(chosen->pattern, " ").size() > words.size()) chosen = &form;
  }
  if (chosen == nullptr) {
    throw InputError("unknown word " + in_quotes(words[0]) +
                     suggestion(words[0], first_words(section)));
  }
  return read_form(*chosen, words, names);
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

}  // namespace waitlab::sim
