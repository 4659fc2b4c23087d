#include "hooks/trace/trace_notes.h"

#include <algorithm>
#include <charconv>

#include "hooks/trace/decimal.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/row_parser.h"
#include "hooks/trace/trace_limits.h"

namespace waitlab {
namespace {

constexpr size_t kNotesMax = 10'000'000;
constexpr int64_t kUnixUsMax = 253'402'300'800'000'000;  // The year 10000.

// A wait or a transaction may have begun before the clock did. Any two of these can be subtracted.
int64_t moment_of(const Note& note, std::string_view key) {
  return note.number(key, -kTraceTimeNsMax / 2, kTraceTimeNsMax);
}

int32_t pid_of(const Note& note, std::string_view key = "pid") {
  return static_cast<int32_t>(note.number(key, 0, INT32_MAX));
}

}  // namespace

Note::Note(std::string_view text, const FileLine& where) : where_(where) {
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    const size_t sign = word.find('=');
    if (kind_.empty()) {
      kind_ = word;
    } else if (sign != word.npos) {
      values_[word.substr(0, sign)] = word.substr(sign + 1);
    }
  }
}

std::string Note::text(std::string_view key) const {
  const auto found = values_.find(key);
  const std::string_view value = found != values_.end() ? found->second : "";
  std::string plain;
  for (size_t i = 0; i < value.size(); ++i) {
    uint8_t byte = value[i] == '+' ? ' ' : value[i];
    if (byte == '%') {
      const std::string_view digits = value.substr(i + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.begin() + 2) {
        where_.fail("in the note's " + std::string(key) + ", two hex digits must follow each %");
      }
      i += 2;
    }
    plain.push_back(static_cast<char>(byte));
  }
  return plain;
}

int64_t Note::number(std::string_view key, int64_t min, int64_t max) const {
  const std::string digits = text(key);
  const std::optional<int64_t> value = parse_integer(digits);
  if (value && *value >= min && *value <= max) return *value;
  where_.fail("the note's " + std::string(key) + " must be a number from " + std::to_string(min) +
              " to " + std::to_string(max) + ", not " + in_quotes(digits));
}

RelationKey Note::relation() const {
  return {static_cast<uint32_t>(number("database", 0, UINT32_MAX)),
          static_cast<uint32_t>(number("relation", 0, UINT32_MAX))};
}

TraceNotes::End Note::as_end() const {
  const auto count = [&](std::string_view key) {
    return static_cast<uint64_t>(number(key, 0, int64_t{1} << 48));
  };
  return {moment_of(*this, "at_ns"), count("requests"), count("lost_records"), count("lost_notes")};
}

void TraceNotes::add(std::string_view text, const FileLine& where) {
  const Note note(text, where);
  // Other programs' comments may start in the same way. They come before any recording's first
  // note.
  if (note.kind() == "recording" && note.has("unix_us")) {
    const int64_t at_ns = moment_of(note, "at_ns");
    recordings.try_emplace(
        at_ns, Recording{at_ns, note.number("unix_us", 0, kUnixUsMax), note.text("server")});
  }
  if (recordings.empty()) return;
  if (++note_count_ > kNotesMax) {
    where.fail("more than the limit of " + std::to_string(kNotesMax) + " notes");
  }
  const auto place = [&] { return std::pair(pid_of(note), moment_of(note, "at_ns")); };
  const auto span = [&] {
    return Span{moment_of(note, "since_ns"), moment_of(note, "at_ns"), keep(note.text("sql"))};
  };
  if (note.kind() == "backend") {
    backends[place()] = {note.text("type"), note.text("user"), note.text("database"),
                         note.text("application")};
  } else if (note.kind() == "statement") {
    statements[place()] = span();
  } else if (note.kind() == "open") {
    const Span open = statements[place()] = span();
    Span& latest = open_transactions[pid_of(note)];
    if (open.at_ns >= latest.at_ns) latest = open;
  } else if (note.kind() == "query") {
    std::string_view& example = queries[note.number("id", INT64_MIN, INT64_MAX)];
    if (example.empty()) example = keep(note.text("sql"));
  } else if (note.kind() == "relation") {
    relations[note.relation()] = note.text("name");
  } else if (note.kind() == "lock") {
    add_lock(note);
  } else if (note.kind() == "end") {
    add_end(note);
  }
}

void TraceNotes::add_lock(const Note& note) {
  const int64_t at_ns = moment_of(note, "at_ns");
  Lock& lock = locks[{pid_of(note), at_ns}];
  lock.since_ns = note.has("since_ns") ? std::min(moment_of(note, "since_ns"), at_ns) : at_ns;
  lock.mode = keep(note.text("mode"));
  if (note.has("relation")) lock.relation = note.relation();
  if (note.has("blocker")) lock.blocker = pid_of(note, "blocker");
  lock.blocker_holds = note.text("holds") == "1";
}

void TraceNotes::add_end(const Note& note) {
  const End end = note.as_end();
  const auto later = recordings.upper_bound(end.at_ns);
  if (later != recordings.begin()) std::prev(later)->second.end = end;
}

void TraceNotes::add_unfinished_wait(int32_t pid, const UnfinishedWait& wait) {
  UnfinishedWait& latest = unfinished_waits[pid];
  if (wait.row.timestamp_ns >= latest.row.timestamp_ns) latest = wait;
}

std::optional<TraceNotes::End> TraceNotes::totals() const {
  End sum;
  for (const auto& [at_ns, recording] : recordings) {
    if (!recording.end) return std::nullopt;
    sum.request_count += recording.end->request_count;
    sum.lost_record_count += recording.end->lost_record_count;
    sum.lost_note_count += recording.end->lost_note_count;
  }
  return recordings.empty() ? std::nullopt : std::optional(sum);
}

const TraceNotes::Backend* TraceNotes::backend_at(int32_t pid, int64_t at_ns) const {
  auto found = backends.upper_bound({pid, at_ns});
  // An idle process says who it is only once the recording has woken it.
  if (found != backends.begin() && std::prev(found)->first.first == pid) --found;
  return found != backends.end() && found->first.first == pid ? &found->second : nullptr;
}

std::string_view TraceNotes::sql_at(int32_t pid, int64_t at_ns) const {
  const auto found = statements.lower_bound({pid, at_ns});
  if (found == statements.end() || found->first.first != pid) return {};
  return found->second.since_ns <= at_ns ? found->second.sql : std::string_view();
}

}  // namespace waitlab
