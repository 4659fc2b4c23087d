#include "hooks/trace/input_error.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace waitlab {
namespace {

constexpr size_t kQuotedBytesMax = 60;

std::string locate(std::string_view file, size_t line, std::string_view cause) {
  std::string message(file);
  if (line != 0) message.append(":").append(std::to_string(line));
  return message.append(": ").append(cause);
}

// Levenshtein distance, with a swap of neighbours counted as one edit.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> older(to.size() + 1);
  std::vector<size_t> previous(to.size() + 1);
  std::vector<size_t> current(to.size() + 1);
  std::iota(current.begin(), current.end(), size_t{0});
  for (size_t i = 1; i <= from.size(); ++i) {
    older.swap(previous);
    previous.swap(current);
    current[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t replaced = previous[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      current[j] = std::min({replaced, previous[j] + 1, current[j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
  }
  return current.back();
}

}  // namespace

InputError::InputError(std::string_view file, size_t line, std::string_view cause)
    : std::runtime_error(locate(file, line, cause)) {}

std::string in_quotes(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string result = "'";
  for (const char letter : text.substr(0, kQuotedBytesMax)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7f) {
      result.append("\\x").append(1, kHexDigits[byte / 16]).append(1, kHexDigits[byte % 16]);
    } else {
      result += letter;
    }
  }
  return result.append(text.size() > kQuotedBytesMax ? "...'" : "'");
}

std::string suggestion(std::string_view word, std::span<const std::string_view> choices) {
  if (word.size() > kQuotedBytesMax) return "";
  const std::string lowered = lower_case(word);
  size_t best_distance = word.size() / 3 + 2;
  std::string_view best;
  for (const std::string_view choice : choices) {
    const size_t distance = edit_distance(lowered, lower_case(choice));
    if (distance < best_distance && distance < choice.size()) {
      best_distance = distance;
      best = choice;
    }
  }
  return best.empty() ? "" : "; did you mean " + in_quotes(best) + "?";
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

}  // namespace waitlab
