#include "sim/mutate/reasons.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "hooks/trace/input_error.h"

namespace waitlab::sim::mutate {
namespace {

// Some names, and the indented lines below them.
struct Paragraph {
  size_t line = 0;
  std::vector<std::string> names;
  std::string text;
};

Reason reason_of(const Paragraph& paragraph, const std::string& file_name) {
  absl::string_view text = absl::StripAsciiWhitespace(paragraph.text);
  const bool is_equivalence = absl::ConsumePrefix(&text, "equivalent: ");
  if (!is_equivalence && !absl::ConsumePrefix(&text, "survives: ")) {
    throw InputError(file_name, paragraph.line,
                     "below this name there must be an indented 'survives: WHY' or "
                     "'equivalent: WHY'");
  }
  return {is_equivalence, std::string(text)};
}

}  // namespace

Reasons parse_reasons(std::string_view text, const std::string& file_name,
                      const std::vector<Mutant>& mutants) {
  absl::flat_hash_set<std::string> known;
  for (const Mutant& mutant : mutants) known.insert(mutant.name);
  absl::flat_hash_set<std::string> seen;
  std::vector<Paragraph> paragraphs;
  size_t number = 0;
  for (const absl::string_view line :
       absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    ++number;
    const std::string words(absl::StripAsciiWhitespace(line));
    if (words.empty() || line[0] == '#') continue;
    if (absl::ascii_isblank(line[0])) {
      if (paragraphs.empty()) throw InputError(file_name, number, "no mutant's name comes first");
      absl::StrAppend(&paragraphs.back().text, " ", words);
      continue;
    }
    if (!known.contains(words)) {
      throw InputError(file_name, number, "no mutant has this name; has its line of code changed?");
    }
    if (!seen.insert(words).second) throw InputError(file_name, number, "it has a reason already");
    if (paragraphs.empty() || !paragraphs.back().text.empty()) paragraphs.push_back({number});
    paragraphs.back().names.push_back(words);
  }

  Reasons reasons;
  for (const Paragraph& paragraph : paragraphs) {
    const Reason reason = reason_of(paragraph, file_name);
    for (const std::string& name : paragraph.names) reasons[name] = reason;
  }
  return reasons;
}

}  // namespace waitlab::sim::mutate
