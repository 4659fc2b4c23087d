#include "hooks/trace/duration_column.h"

#include "hooks/trace/decimal.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_limits.h"

namespace waitlab {
namespace {

// "1,234" could be either; "0,234", "1234,5" and "1,23" could not.
bool could_be_thousands(std::string_view text, size_t mark_index) {
  return mark_index >= 1 && mark_index <= 3 && text[0] != '0' && text.size() - mark_index == 4;
}

// Semicolons come from the locales that write 5.393 for 5393, and 5,393 for 5.393.
char usual_decimal_mark(char delimiter) { return delimiter == ';' ? ',' : '.'; }

}  // namespace

int64_t DurationColumn::parse_ns(std::string_view text, char delimiter, const FileLine& where) {
  size_t mark_index = 0;
  while (mark_index < text.size() && text[mark_index] != '.' && text[mark_index] != ',') {
    ++mark_index;
  }
  const char mark = mark_index < text.size() ? text[mark_index] : '.';
  const std::optional<ScaledDecimal> number = parse_decimal(text, 3, mark);
  if (!number || number->value > kTraceTimeNsMax) {
    where.fail("duration_us " + in_quotes(text) +
               " is not a duration: expected microseconds such as 12.5, without a sign, a unit "
               "or thousands separators, and below 146 years");
  }
  if (mark_index == text.size()) return number->value;

  if (mark_ == '\0') {
    mark_ = mark;
    first_line_ = where.line;
    first_text_ = text;
  } else if (mark != mark_) {
    where.fail("duration_us " + in_quotes(text) + " and " + in_quotes(first_text_) + " on line " +
               std::to_string(first_line_) +
               " use different decimal marks, so one may separate thousands; use one mark only");
  }
  mark_is_decimal_ = mark_is_decimal_ || mark == usual_decimal_mark(delimiter) ||
                     !could_be_thousands(text, mark_index);
  return number->value;
}

void DurationColumn::finish(std::string_view file) const {
  if (mark_ == '\0' || mark_is_decimal_) return;
  throw InputError(file, first_line_,
                   "duration_us " + in_quotes(first_text_) + " is ambiguous: " +
                       (mark_ == ',' ? "the comma could mark decimals or thousands; write "
                                       "durations with a decimal point and without separators"
                                     : "between semicolons, the point could mark decimals or "
                                       "thousands; write durations without separators and with a "
                                       "decimal comma, or put commas between the fields"));
}

}  // namespace waitlab
