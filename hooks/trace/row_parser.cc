#include "hooks/trace/row_parser.h"

#include <limits>
#include <vector>

#include "hooks/trace/decimal.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_limits.h"

namespace waitlab {
namespace {

constexpr int64_t kInt32Max = std::numeric_limits<int32_t>::max();
constexpr int64_t kInt64Min = std::numeric_limits<int64_t>::min();
constexpr int64_t kInt64Max = std::numeric_limits<int64_t>::max();
constexpr int64_t kExactInDoubleMax = int64_t{1} << 53;
// One id in a few hundred fits a double by chance, so it takes several to prove rounding.
constexpr size_t kRoundedIdsForProof = 4;
constexpr std::string_view kExportAgain = "; export the trace again, or import that column as text";

std::string column_and_value(TraceColumn column, std::string_view text) {
  return std::string(kTraceColumnNames.at(static_cast<size_t>(column))) + " " + in_quotes(text);
}

bool carries_query_id(RecordKind kind) {
  return kind >= RecordKind::kQueryStart && kind <= RecordKind::kUtilityEnd;
}

// "1,234" could be either; "0,234", "1234,5" and "1,23" could not.
bool could_be_thousands(std::string_view text, size_t comma) {
  return comma >= 1 && comma <= 3 && text[0] != '0' && text.size() - comma == 4;
}

size_t significant_digits(int64_t value) {
  const std::string text = std::to_string(value);
  return text.find_last_not_of('0') + 1 - (value < 0 ? 1 : 0);
}

}  // namespace

ParsedRow RowParser::parse(const TraceLayout& layout, Fields fields) {
  const auto text = [&](TraceColumn column) { return layout.field(fields, column); };
  const auto number = [&](TraceColumn column, int64_t min, int64_t max) {
    return integer(text(column), column, min, max);
  };
  // A value that the row's kind does not use may be NULL.
  const auto is_given = [&](TraceColumn column, bool needed) {
    return needed || !text(column).empty();
  };

  ParsedRow parsed;
  Row& row = parsed.row;
  if (layout.has(TraceColumn::kPid)) {
    parsed.pid = static_cast<int32_t>(number(TraceColumn::kPid, 0, kInt32Max));
  }
  row.seq = number(TraceColumn::kSeq, kInt64Min, kInt64Max);
  row.timestamp_ns = number(TraceColumn::kTimestamp, 0, kTraceTimeNsMax);
  row.name = name(text(TraceColumn::kType), text(TraceColumn::kEvent));
  row.kind = names_[row.name].kind;

  if (is_given(TraceColumn::kDuration, row.is_wait())) {
    const int64_t duration = duration_ns(text(TraceColumn::kDuration), layout.delimiter);
    if (row.is_wait()) row.value = duration;
  }
  if (is_given(TraceColumn::kQueryId, carries_query_id(row.kind))) {
    const int64_t query_id = number(TraceColumn::kQueryId, kInt64Min, kInt64Max);
    if (!has_unrounded_query_id_) inspect_query_id(query_id);
    if (!row.is_wait()) row.value = query_id;
  }
  if (is_given(TraceColumn::kDepth, !row.is_wait())) {
    row.depth = static_cast<int32_t>(number(TraceColumn::kDepth, 0, kInt32Max));
  }
  if (is_given(TraceColumn::kScope, false)) row.scope = scope(text(TraceColumn::kScope));
  if (is_given(TraceColumn::kLink, false)) row.link = number(TraceColumn::kLink, 0, kInt64Max);
  return parsed;
}

size_t RowParser::parse_plain(std::string_view text, ParsedRow& parsed) {
  PlainRow plain;
  const size_t size = read_plain_row(text, plain);
  // The first decimal point goes the long way, to be noted and checked against decimal commas.
  if (size == 0 || (decimal_point_.line == 0 && plain.has_decimal_point)) return 0;
  const PlainName* const name = plain_name(plain);
  if (name == nullptr) return 0;
  if (!has_unrounded_query_id_) inspect_query_id(plain.query_id);
  parsed.pid = static_cast<int32_t>(plain.pid);
  parsed.row = {.seq = plain.seq,
                .timestamp_ns = plain.timestamp_ns,
                .value = name->kind == RecordKind::kWait ? plain.duration_ns : plain.query_id,
                .name = name->id,
                .depth = static_cast<int32_t>(plain.depth),
                .kind = name->kind};
  return size;
}

void RowParser::finish() const {
  if (decimal_comma_.line != 0 && !comma_is_decimal_) {
    throw InputError(where_.file, decimal_comma_.line,
                     column_and_value(TraceColumn::kDuration, decimal_comma_.text) +
                         " is ambiguous: the comma could mark decimals or thousands; write "
                         "durations with a decimal point and without separators");
  }
  if (!has_unrounded_query_id_ &&
      (has_spreadsheet_query_id_ || rounded_query_ids_.size() >= kRoundedIdsForProof)) {
    throw InputError(where_.file, rounded_query_id_.line,
                     column_and_value(TraceColumn::kQueryId, rounded_query_id_.text) +
                         " and every other long id have lost their last digits, as when rounded "
                         "by a spreadsheet" +
                         std::string(kExportAgain));
  }
}

int64_t RowParser::integer(std::string_view text, TraceColumn column, int64_t min,
                           int64_t max) const {
  const std::optional<int64_t> plain = parse_integer(text);
  const int64_t value = plain ? *plain : unusual_integer(text, column);
  if (value < min || value > max) {
    where_.fail(column_and_value(column, text) + " is not between " + std::to_string(min) +
                " and " + std::to_string(max));
  }
  return value;
}

int64_t RowParser::unusual_integer(std::string_view text, TraceColumn column) const {
  const std::string subject = column_and_value(column, text);
  if (text.empty()) where_.fail(subject.substr(0, subject.find(' ')) + " is empty");
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.find_first_not_of("0123456789") == std::string_view::npos && !digits.empty()) {
    where_.fail(subject + " does not fit in a signed 64-bit integer");
  }
  const size_t mark = text.find_first_of(".,");
  const auto number = parse_decimal(digits, 0, mark == std::string_view::npos ? '.' : text[mark]);
  if (number &&
      (digits.find_first_of("eE") != std::string_view::npos || number->value > kExactInDoubleMax)) {
    where_.fail(subject + " was rounded by a spreadsheet or another floating-point tool" +
                std::string(kExportAgain));
  }
  // Data frames write "12.0". Three zeros could be a thousand, and are refused.
  if (!number || number->rounded || text.size() - mark == 4) {
    where_.fail(subject + " is not a whole number in plain digits");
  }
  return text.starts_with('-') ? -number->value : number->value;
}

Scope RowParser::scope(std::string_view text) const {
  constexpr auto kLast = static_cast<size_t>(Scope::kWorker);
  for (size_t index = 1; index <= kLast; ++index) {
    if (scope_name(static_cast<Scope>(index)) == text) return static_cast<Scope>(index);
  }
  std::vector<std::string_view> choices;
  for (size_t index = 1; index <= kLast; ++index) {
    choices.push_back(scope_name(static_cast<Scope>(index)));
  }
  where_.fail("unknown scope " + in_quotes(text) + suggestion(text, choices));
}

int64_t RowParser::duration_ns(std::string_view text, char delimiter) {
  if (text == "0") return 0;
  size_t mark = 0;
  while (mark < text.size() && text[mark] != '.' && text[mark] != ',') ++mark;
  const bool has_comma = mark < text.size() && text[mark] == ',';
  const auto number = parse_decimal(text, 3, has_comma ? ',' : '.');
  if (!number || number->value > kTraceTimeNsMax) {
    where_.fail(column_and_value(TraceColumn::kDuration, text) +
                " is not a duration: expected microseconds such as 12.5, without a sign, a unit "
                "or thousands separators, and below 146 years");
  }
  if (mark == text.size()) return number->value;

  Sighting& same = has_comma ? decimal_comma_ : decimal_point_;
  const Sighting& other = has_comma ? decimal_point_ : decimal_comma_;
  if (other.line != 0) {
    where_.fail(column_and_value(TraceColumn::kDuration, text) + " and " + in_quotes(other.text) +
                " on line " + std::to_string(other.line) +
                " use different decimal marks, so one may separate thousands; use one mark only");
  }
  if (same.line == 0) same = {where_.line, std::string(text)};
  if (has_comma && (delimiter == ';' || !could_be_thousands(text, mark))) comma_is_decimal_ = true;
  return number->value;
}

NameId RowParser::name(std::string_view type, std::string_view event) {
  if (type.empty()) where_.fail("wait_event_type is empty");
  if (event.empty()) where_.fail("wait_event is empty");
  type = without_formula_guard(type);
  event = without_formula_guard(event);
  for (const std::string_view part : {type, event}) {
    if (part.size() <= kTraceNameBytesMax) continue;
    where_.fail("the name " + in_quotes(part) + " is longer than the limit of " +
                std::to_string(kTraceNameBytesMax) + " bytes");
  }
  const NameId id = names_.intern(type, event);
  if (names_.size() > kTraceNamesMax) {
    where_.fail("more than the limit of " + std::to_string(kTraceNamesMax) + " event names");
  }
  return id;
}

const RowParser::PlainName* RowParser::plain_name(const PlainRow& plain) {
  const auto& key = plain.name_key;
  const uint64_t hash = (key[0] + 3 * key[1] + 5 * key[2] + 7 * key[3]) * 0x9e3779b97f4a7c15;
  PlainName& cached = plain_names_[(hash >> 54) % plain_names_.size()];
  uint64_t differences = cached.size ^ plain.name.size();
  for (size_t word = 0; word < key.size(); ++word) differences |= cached.key[word] ^ key[word];
  if (differences == 0) return &cached;

  if (plain.name.find_first_of("\" \t\n") != std::string_view::npos) return nullptr;
  const size_t comma = plain.name.find(',');
  const NameId id = name(plain.name.substr(0, comma), plain.name.substr(comma + 1));
  cached = {.key = key, .size = plain.name.size(), .id = id, .kind = names_[id].kind};
  return &cached;
}

// Query ids are hashes, so their last digits are random. A spreadsheet keeps 15 digits, and a
// double 53 bits, which print as 17 digits at most.
void RowParser::inspect_query_id(int64_t query_id) {
  constexpr int64_t kLongIdMin = 100'000'000'000'000'000;
  constexpr size_t kHashedDigitsMin = 12;  // With fewer, the id was typed by hand.
  if (query_id > -kLongIdMin && query_id < kLongIdMin) return;
  const size_t digits = significant_digits(query_id);
  if (digits < kHashedDigitsMin) return;
  const uint64_t magnitude = query_id < 0 ? 0 - static_cast<uint64_t>(query_id) : query_id;
  const bool fits_double = static_cast<uint64_t>(static_cast<double>(magnitude)) == magnitude;
  if (digits > 17 && !fits_double) {
    has_unrounded_query_id_ = true;
    return;
  }
  if (digits <= 15) has_spreadsheet_query_id_ = true;
  if (rounded_query_id_.line == 0) rounded_query_id_ = {where_.line, std::to_string(query_id)};
  if (rounded_query_ids_.size() < kRoundedIdsForProof) rounded_query_ids_.insert(query_id);
}

}  // namespace waitlab
