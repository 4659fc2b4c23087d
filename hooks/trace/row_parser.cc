#include "hooks/trace/row_parser.h"

#include <algorithm>
#include <limits>
#include <span>

#include "hooks/trace/byte_words.h"
#include "hooks/trace/decimal.h"
#include "hooks/trace/event_names.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_limits.h"

namespace waitlab {
namespace {

constexpr int64_t kInt32Max = std::numeric_limits<int32_t>::max();
constexpr int64_t kInt64Min = std::numeric_limits<int64_t>::min();
constexpr int64_t kInt64Max = std::numeric_limits<int64_t>::max();
constexpr int64_t kExactInDoubleMax = int64_t{1} << 53;
constexpr std::string_view kChangeNullMarker =
    "; if it stands for NULL, leave \\pset null and COPY's NULL option as they are by default";

bool carries_query_id(RecordKind kind) {
  return kind >= RecordKind::kQueryStart && kind <= RecordKind::kUtilityEnd;
}

bool needs_link(Scope scope) {
  return scope == Scope::kExecute || scope == Scope::kMessage || scope == Scope::kWorker;
}

// By Scope, from Scope::kNone.
std::span<const std::string_view> scope_names() {
  static const auto kNames = [] {
    std::array<std::string_view, static_cast<size_t>(Scope::kWorker) + 1> names;
    for (size_t i = 0; i < names.size(); ++i) names[i] = scope_name(static_cast<Scope>(i));
    return names;
  }();
  return kNames;
}

// Cheap, and good enough to spread the few dozen names of a trace. Neither text is empty.
size_t name_hash(std::string_view type, std::string_view event) {
  size_t hash = event.size();
  for (const char letter : {type.back(), event.front(), event[event.size() / 2], event.back()}) {
    hash = hash * 31 + static_cast<unsigned char>(letter);
  }
  return hash;
}

// For 8 to 16 digits, as timestamps have, or else -1. A digit at a time, they would be a tenth
// of the work of reading a trace.
int64_t long_number(std::string_view text) {
  if (text.size() - 8 > 8) return -1;
  // Neighbouring digits are joined into twos, then fours, then all eight.
  const auto value_of = [](uint64_t digits) {
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
    return static_cast<int64_t>((digits * 10'000 + (digits >> 32)) & 0xFFFFFFFF);
  };
  const uint64_t first = load_word(text.data()) ^ in_every_byte('0');
  const uint64_t last = load_word(&text[text.size() - 8]) ^ in_every_byte('0');
  const uint64_t carries = (first + in_every_byte(6)) | (last + in_every_byte(6));
  if (((first | last | carries) & ~in_every_byte(0x0F)) != 0) return -1;
  // The two words overlap. In two shifts, since they may do so whole.
  const size_t shared_count = 16 - text.size();
  return value_of(first << 4 * shared_count << 4 * shared_count) * 100'000'000 + value_of(last);
}

}  // namespace

[[gnu::always_inline]] inline int64_t RowParser::integer(std::string_view text, TraceColumn column,
                                                         int64_t min, int64_t max) const {
  if (const int64_t value = long_number(text); value >= 0 && value >= min && value <= max)
    return value;
  const std::optional<int64_t> value = parse_integer(text);
  if (value && *value >= min && *value <= max) return *value;
  return unusual_integer(text, column, min, max);
}

inline int64_t RowParser::repeating_integer(RecentInteger& recent, std::string_view text,
                                            TraceColumn column, int64_t min, int64_t max) const {
  if (text != recent.text) {
    recent.value = integer(text, column, min, max);
    recent.text = text;
  }
  return recent.value;
}

inline bool RowParser::is_null(std::string_view text) const {
  return text.empty() || (!is_digit(text.back()) && null_marker_.matches(text));
}

ParsedRow RowParser::parse(const TraceLayout& layout, Fields fields) {
  const auto text = [&](TraceColumn column) { return layout.field(fields, column); };
  const auto number = [&](TraceColumn column, int64_t min, int64_t max) {
    return integer(text(column), column, min, max);
  };

  ParsedRow parsed;
  Row& row = parsed.row;
  if (layout.has(TraceColumn::kPid)) {
    parsed.pid = static_cast<int32_t>(
        repeating_integer(recent_pid_, text(TraceColumn::kPid), TraceColumn::kPid, 0, kInt32Max));
  }
  row.timestamp_ns = number(TraceColumn::kTimestamp, 0, kTraceTimeNsMax);
  const KnownName known = name(text(TraceColumn::kType), text(TraceColumn::kEvent));
  row.name = known.id;
  row.kind = known.name->kind;
  if (layout.has(TraceColumn::kScope)) {
    row.scope = scope(text(TraceColumn::kScope));
    row.link = link(text(TraceColumn::kLink), row.scope);
  }
  // Only pg_waitlab exports such a wait, and it gives every row a scope.
  parsed.is_unfinished =
      row.is_wait() && row.scope != Scope::kNone && is_null(text(TraceColumn::kSeq));
  if (!parsed.is_unfinished) row.seq = number(TraceColumn::kSeq, kInt64Min, kInt64Max);

  // Most of these values are 0. One that the row's kind does not use may also be NULL.
  const auto has_value = [&](TraceColumn column, bool is_needed) {
    return text(column) != "0" && (is_needed || !is_null(text(column)));
  };
  if (has_value(TraceColumn::kDuration, row.is_wait())) {
    const int64_t duration_ns =
        durations_.parse_ns(text(TraceColumn::kDuration), layout.delimiter, where_);
    if (row.is_wait()) row.value = duration_ns;
  }
  if (has_value(TraceColumn::kQueryId, carries_query_id(row.kind))) {
    const int64_t query_id = repeating_integer(recent_query_id_, text(TraceColumn::kQueryId),
                                               TraceColumn::kQueryId, kInt64Min, kInt64Max);
    query_ids_.take(query_id, where_.line);
    (row.is_wait() ? parsed.wait_query_id : row.value) = query_id;
  }
  if (has_value(TraceColumn::kDepth, !row.is_wait())) {
    row.depth = static_cast<int32_t>(number(TraceColumn::kDepth, 0, kInt32Max));
  }
  return parsed;
}

void RowParser::finish() const {
  durations_.finish(where_.file);
  query_ids_.finish(where_.file);
}

int64_t RowParser::unusual_integer(std::string_view text, TraceColumn column, int64_t min,
                                   int64_t max) const {
  const auto fail = [&](std::string_view cause) {
    std::string message(kTraceColumnNames.at(static_cast<size_t>(column)));
    if (!text.empty()) message.append(" ").append(in_quotes(text));
    where_.fail(
        message.append(cause).append(column == TraceColumn::kLink ? kChangeNullMarker : ""));
  };
  if (text.empty()) fail(" is empty");
  std::optional<int64_t> value = parse_integer(text);
  if (!value) {
    const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
    if (!digits.empty() && std::all_of(digits.begin(), digits.end(), is_digit)) {
      fail(" does not fit in a signed 64-bit integer");
    }
    const size_t mark = text.find_first_of(".,");
    const auto number = parse_decimal(digits, 0, mark == text.npos ? '.' : text[mark]);
    if (number && (digits.find_first_of("eE") != text.npos || number->value > kExactInDoubleMax)) {
      fail(" was rounded by a spreadsheet or another floating-point tool" +
           std::string(kExportAgain));
    }
    // Data frames write "12.0". Three zeros could be a thousand, and are refused.
    if (!number || number->rounded || text.size() - mark == 4) {
      fail(" is not a whole number in plain digits");
    }
    value = text.starts_with('-') ? -number->value : number->value;
  }
  if (*value < min || *value > max) {
    fail(" is not between " + std::to_string(min) + " and " + std::to_string(max));
  }
  return *value;
}

Scope RowParser::scope(std::string_view text) const {
  const std::span<const std::string_view> names = scope_names();
  const auto found = std::find(names.rbegin(), names.rend(), text);
  if (found != names.rend()) return static_cast<Scope>(names.rend() - found - 1);
  if (is_null(text)) return Scope::kNone;
  const bool is_cut = std::any_of(names.begin(), names.end(),
                                  [&](std::string_view name) { return name.starts_with(text); });
  where_.fail("unknown scope " + in_quotes(text) + suggestion(text, names) +
              (is_cut ? "; it is cut short, as by \\pset format wrapped" : ""));
}

int64_t RowParser::link(std::string_view text, Scope scope) {
  if (text.empty() || !is_digit(text.front())) {
    if ((!needs_link(scope) && null_marker_.learn(text)) || is_null(text)) return kNoLink;
  }
  return integer(text, TraceColumn::kLink, 0, kInt64Max);
}

inline RowParser::KnownName RowParser::name(std::string_view type, std::string_view event) {
  // A guarded name is not spelt as the table has it, so the cache cannot check it.
  if (type.empty() || event.empty() || type.front() == '\'' || event.front() == '\'') {
    return intern(without_formula_guard(type), without_formula_guard(event));
  }
  KnownName& recent = recent_names_[name_hash(type, event) % recent_names_.size()];
  if (recent.name == nullptr || recent.name->event != event || recent.name->type != type) {
    recent = intern(type, event);
  }
  return recent;
}

RowParser::KnownName RowParser::intern(std::string_view type, std::string_view event) {
  const size_t known_count = names_.size();
  const NameId id = names_.intern(type, event);
  if (id == known_count) {
    if (const auto objection = objection_to_name(type, event)) where_.fail(*objection);
    if (names_.size() > kTraceNamesMax) {
      where_.fail("more than the limit of " + std::to_string(kTraceNamesMax) + " event names");
    }
  }
  return {&names_[id], id};
}

}  // namespace waitlab
