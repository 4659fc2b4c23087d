#include "sim/search/shrink_text.h"

#include <algorithm>

#include "hooks/trace/input_error.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"

namespace waitlab::sim {
namespace {

using Lines = std::vector<std::string>;

class TextShrinker {
 public:
  TextShrinker(Scenario scenario, const std::function<bool(const Scenario&)>& is_interesting,
               uint32_t tries_max)
      : is_interesting_(is_interesting), tries_left_(tries_max) {
    scenario.schedule.clear();
    scenario.expectations.clear();
    adopt(std::move(scenario));
  }

  Scenario shrink() {
    for (bool progress = true; progress;) {
      progress = remove_sections();
      for (size_t length = 8; length != 0; length /= 2) progress = remove_lines(length) || progress;
      progress = progress || simplify_words();
    }
    return std::move(best_);
  }

 private:
  void adopt(Scenario scenario) {
    best_ = std::move(scenario);
    text_ = print_scenario(best_);
    const Words lines = split(text_, "\n");
    lines_.assign(lines.begin(), lines.end());
  }

  bool attempt(const Lines& lines) {
    if (tries_left_ == 0) return false;
    std::string text;
    for (const std::string& line : lines) text.append(line).append("\n");
    try {
      Scenario candidate = parse_scenario(text, "");
      // Only a step down a well-founded order, so that shrinking ends.
      const std::string printed = print_scenario(candidate);
      const bool drops_line = lines.size() < lines_.size();
      if (!drops_line && std::pair(printed.size(), printed) >= std::pair(text_.size(), text_))
        return false;
      --tries_left_;
      if (!is_interesting_(candidate)) return false;
      adopt(std::move(candidate));
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  // A section goes together with every line that mentions it.
  bool remove_sections() {
    bool progress = false;
    for (size_t header = lines_.size(); header-- > 0;) {
      if (header >= lines_.size() || lines_[header][0] == ' ') continue;
      const std::string name(split(lines_[header], " ").at(1));
      Lines kept;
      bool dropping = false;
      for (const std::string& line : lines_) {
        const Words words = split(line, " ");
        const bool mentions = std::find(words.begin() + 1, words.end(), name) != words.end();
        if (line[0] != ' ') dropping = mentions;
        if (!dropping && !mentions) kept.push_back(line);
      }
      progress = attempt(kept) || progress;
    }
    return progress;
  }

  bool remove_lines(size_t length) {
    bool progress = false;
    for (size_t end = lines_.size(); end >= length; end = std::min(end - 1, lines_.size())) {
      Lines kept = lines_;
      kept.erase(kept.begin() + static_cast<ptrdiff_t>(end - length),
                 kept.begin() + static_cast<ptrdiff_t>(end));
      progress = attempt(kept) || progress;
    }
    return progress;
  }

  // What might stand in for a word; the empty string drops it.
  static Lines simpler_words(std::string_view word) {
    Lines simpler = {""};
    if (word.find_first_not_of("0123456789") == std::string_view::npos && word.size() < 10) {
      const int number = std::stoi(std::string(word));
      simpler.insert(simpler.end(), {"1", std::to_string(number / 2), std::to_string(number - 1)});
    } else if (word[0] >= '0' && word[0] <= '9' && word.back() == 's') {
      simpler.emplace_back("1ms");
    } else if (std::find(kStatementKindNames.begin(), kStatementKindNames.end(), word) !=
               kStatementKindNames.end()) {
      simpler.emplace_back("select");
    }
    return simpler;
  }

  bool simplify_word(size_t index, size_t at) {
    const Words words = split(lines_[index], " ");
    const auto rewritten = [&](size_t span, const std::string& replacement) {
      Lines lines = lines_;
      lines[index] = lines_[index][0] == ' ' ? " " : "";
      for (size_t i = 0; i < words.size(); ++i) {
        if (i < at || i >= at + span) lines[index].append(words[i]).append(" ");
        if (i == at) lines[index].append(replacement).append(" ");
      }
      return lines;
    };
    if (attempt(rewritten(2, ""))) return true;
    const Lines simpler = simpler_words(words[at]);
    return std::any_of(simpler.begin(), simpler.end(),
                       [&](const std::string& word) { return attempt(rewritten(1, word)); });
  }

  bool simplify_words() {
    bool progress = false;
    for (size_t index = 0; index < lines_.size(); ++index) {
      for (size_t at = 1; index < lines_.size() && at < split(lines_[index], " ").size(); ++at) {
        progress = simplify_word(index, at) || progress;
      }
    }
    return progress;
  }

  const std::function<bool(const Scenario&)>& is_interesting_;
  uint32_t tries_left_;
  Scenario best_;
  std::string text_;
  Lines lines_;
};

}  // namespace

Scenario shrink_text(Scenario scenario, const std::function<bool(const Scenario&)>& is_interesting,
                     uint32_t tries_max) {
  return TextShrinker(std::move(scenario), is_interesting, tries_max).shrink();
}

}  // namespace waitlab::sim
