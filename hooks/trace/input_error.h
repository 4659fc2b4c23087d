// How every parser reports a mistake in its input.
#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace waitlab {

// The command line prints what() and exits with status 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message) : std::runtime_error(message) {}
  // Reads "FILE:LINE: CAUSE". Line 0 means the whole file.
  InputError(std::string_view file, size_t line, std::string_view cause);
};

// The user's text in quotes, shortened and with control characters escaped, to go in a message.
std::string in_quotes(std::string_view text);

// "; did you mean 'x'?" for the nearest of `choices`, or "" if none is near.
std::string suggestion(std::string_view word, std::span<const std::string_view> choices);

std::string lower_case(std::string_view text);

}  // namespace waitlab
