// Delimited text: splitting a record into fields, and writing a field.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace waitlab {

using Fields = std::span<const std::string_view>;

class FieldSplitter {
 public:
  enum class Outcome { kComplete, kOpenQuote, kTextAfterQuote };

  // Quotes are as in RFC 4180. Blanks around a field are dropped unless they are quoted.
  Outcome split(std::string_view record, char delimiter);

  // Valid until the next split(), and while its record lives.
  [[nodiscard]] Fields fields() const { return {fields_.data(), field_count_}; }

 private:
  Outcome clean(std::string_view record);

  std::vector<std::string_view> fields_;  // Those past field_count_ are room for more.
  size_t field_count_ = 0;
  std::string unquoted_;
};

std::string_view trim_blanks(std::string_view text);

// `text` as a field: quoted where needed, and behind an apostrophe where a spreadsheet would take
// it for a formula.
std::string csv_text(std::string_view text);

// Undoes that apostrophe in a field that was read.
std::string_view without_formula_guard(std::string_view field);

}  // namespace waitlab
