#include "sim/search/shrink_text.h"

#include <algorithm>
#include <bit>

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
      for (size_t length = std::bit_floor(lines_.size()); length != 0; length /= 2) {
        progress = remove_lines(length) || progress;
      }
      progress = progress || simplify_words();
    }
    remove_preparation();
    return std::move(best_);
  }

 private:
  // A real server has to be restarted whenever these change, so they are left until last.
  static std::string print_without_preparation(Scenario scenario) {
    if (scenario.needs_real_server()) scenario.settings.server_version = Settings().server_version;
    scenario.server_settings.clear();
    scenario.setup.clear();
    return print_scenario(scenario);
  }

  void remove_preparation() {
    for (const auto list : {&Scenario::setup, &Scenario::server_settings}) {
      for (size_t index = (best_.*list).size(); index-- > 0;) {
        Scenario candidate = best_;
        (candidate.*list).erase((candidate.*list).begin() + static_cast<ptrdiff_t>(index));
        if (is_interesting_(candidate)) best_ = std::move(candidate);
      }
    }
  }

  // SQL is no list of words, and a change to it would more likely make another failure than this
  // one.
  static bool is_sql(const std::string& line) {
    const std::string_view first = split(line, " ").at(0);
    return first == "sql" || first == "prepared" || first == "check";
  }

  void adopt(Scenario scenario) {
    best_ = std::move(scenario);
    text_ = print_without_preparation(best_);
    lines_.clear();
    for (const std::string_view line : split(text_, "\n")) {
      line.starts_with("  |") ? lines_.back().append("\n").append(line) : lines_.emplace_back(line);
    }
  }

  bool attempt(const Lines& lines) {
    if (tries_left_ == 0) return false;
    std::string text;
    for (const std::string& line : lines) text.append(line).append("\n");
    try {
      Scenario candidate = parse_scenario(text, "");
      if (best_.needs_real_server()) {
        candidate.settings.server_version = best_.settings.server_version;
        candidate.server_settings = best_.server_settings;
        candidate.setup = best_.setup;
      }
      // Only a step down a well-founded order, so that shrinking ends.
      const std::string printed = print_without_preparation(candidate);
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
      if (header >= lines_.size() || lines_[header][0] == ' ' || is_sql(lines_[header])) continue;
      const std::string name(split(lines_[header], " ").at(1));
      Lines kept;
      bool dropping = false;
      for (const std::string& line : lines_) {
        const Words words = split(line, " ");
        const bool mentions =
            !is_sql(line) && std::find(words.begin() + 1, words.end(), name) != words.end();
        if (line[0] != ' ') dropping = mentions;
        if (!dropping && !mentions) kept.push_back(line);
      }
      progress = attempt(kept) || progress;
    }
    return progress;
  }

  bool remove_lines(size_t length) {
    bool progress = false;
    // Only in a short text is every stretch worth a try.
    const size_t stride = lines_.size() > 40 ? length : 1;
    for (size_t end = lines_.size(); end >= length && tries_left_ != 0;
         end = std::min(end - stride, lines_.size())) {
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
    for (size_t index = 0; index < lines_.size() && tries_left_ != 0; ++index) {
      if (is_sql(lines_[index])) continue;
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
