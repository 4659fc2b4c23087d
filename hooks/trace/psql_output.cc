#include "hooks/trace/psql_output.h"

#include <algorithm>
#include <array>
#include <vector>

#include "hooks/trace/csv.h"
#include "hooks/trace/decimal.h"

namespace waitlab {
namespace {

using Words = std::vector<std::string_view>;

struct Sign {
  std::string_view text;
  std::string_view meaning;
};

// How a line of each of psql's markup formats begins.
constexpr std::array<Sign, 6> kMarkupSigns = {{{"<table border=", "html"},
                                               {"[cols=\"", "asciidoc"},
                                               {"[options=\"header\"", "asciidoc"},
                                               {"\\begin{tabular}", "latex"},
                                               {"\\begin{longtable}", "latex-longtable"},
                                               {".TS", "troff-ms"}}};

// A column that tells each of pg_waitlab's other tables.
constexpr std::array<Sign, 9> kOtherTableSigns = {
    {{"max_time_us", "pg_stat_wait_event_timing"},
     {"flat_overflow_count", "pg_stat_wait_event_timing_overflow"},
     {"ms_per_wait", "pg_wait_event_report()"},
     {"bucket_latency_us", "pg_stat_io_histogram"},
     {"event_key", "pg_stat_wait_event_totals"},
     {"incarnation", "pg_stat_wait_event_totals_info"},
     {"bucket_idx", "pg_wait_event_timing_histogram_buckets"},
     {"capacity", "pg_wait_event_tracing_capacity()"},
     {"statement_seq", "pg_wait_event_trace_by_statement()"}}};

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool has_word(const Words& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool is_number(std::string_view word) { return std::all_of(word.begin(), word.end(), is_digit); }

Words words_of(std::string_view line) {
  constexpr std::string_view kLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  Words words;
  for (size_t end = 0, start; (start = line.find_first_of(kLetters, end)) != line.npos;) {
    end = line.find_first_not_of(kLetters, start);
    words.push_back(line.substr(start, end - start));
  }
  return words;
}

// U+2500 to U+257F.
bool starts_with_border(std::string_view text) {
  return text.size() >= 3 && (text.starts_with("\xe2\x94") || text.starts_with("\xe2\x95"));
}

// A timestamp in groups of three digits, whatever a locale puts between them.
bool has_grouped_digits(const Words& words) {
  int group_count = 0;
  for (const std::string_view word : words) {
    group_count = word.size() == 3 && is_number(word) ? group_count + 1 : 0;
    if (group_count == 3) return true;
  }
  return false;
}

bool is_wrapped(std::string_view line) {
  return holds(line, ".|") || holds(line, "|. ") || holds(line, "\u2026|") ||
         line.ends_with("\u2026") || (holds(line, " | ") && line.ends_with('.')) ||
         (line.starts_with("  ") && holds(line, "  ; "));
}

}  // namespace

bool has_unicode_borders(std::string_view line) {
  return holds(line, "\xe2\x94") || holds(line, "\xe2\x95");
}

std::string with_ascii_borders(std::string_view line) {
  std::string ascii;
  while (!line.empty()) {
    const bool is_border = starts_with_border(line);
    const bool is_upright = line.starts_with("\u2502") || line.starts_with("\u2551");
    ascii += is_upright ? '|' : is_border ? '-' : line[0];
    line.remove_prefix(is_border ? 3 : 1);
  }
  return ascii;
}

std::optional<int64_t> footer_row_count(std::string_view line) {
  line = trim_blanks(line);
  const size_t blank = line.find(' ');
  if (!line.starts_with('(') || !line.ends_with(')') || blank != line.rfind(' ')) {
    return std::nullopt;
  }
  return parse_integer(line.substr(1, blank - 1));
}

bool is_psql_remark(std::string_view line) {
  const Words tags = {"BEGIN", "CALL", "COMMIT", "COPY", "DO", "RESET", "ROLLBACK", "SET"};
  line = trim_blanks(line);
  const std::string_view first_word = line.substr(0, line.find(' '));
  const std::string_view rest = trim_blanks(line.substr(first_word.size()));
  if (has_word(tags, first_word)) return is_number(rest);
  if (first_word.ends_with(':')) return !rest.empty() && is_digit(rest[0]) && holds(rest, " ms");
  const bool is_sentence = line.ends_with('.') && line[0] >= 'A' && line[0] <= 'Z';
  return line == "\\." || (is_sentence && holds(line, " is ")) ||
         (holds(line, " (every ") && line.ends_with("s)"));
}

std::optional<std::string> other_format_of(std::string_view line) {
  const Words words = words_of(line);
  if (holds(line, "-[ RECORD ") || line.starts_with("* Record 1 ") ||
      (words.size() == 2 && words[0] == "timestamp_ns" && is_number(words[1]))) {
    return "this is psql's expanded output; turn it off with \\x or \\pset expanded off";
  }
  for (const Sign& sign : kMarkupSigns) {
    if (!line.starts_with(sign.text)) continue;
    return "this is psql's \\pset format " + std::string(sign.meaning) + "; use psql --csv";
  }
  if (line == "PGCOPY") return "this is COPY's FORMAT binary; use FORMAT csv";
  if (line.starts_with("PK\x03\x04")) {
    return "this is a zip archive or a workbook; unpack it, or save the sheet as CSV";
  }
  if (line.find('\0') != std::string_view::npos) {
    return "this is not text: expected CSV, plain or compressed once with gzip, and without psql's "
           "fieldsep_zero or recordsep_zero";
  }
  return std::nullopt;
}

std::string likely_cause_of(std::string_view line) {
  const Words words = words_of(line);
  for (const Sign& sign : kOtherTableSigns) {
    if (!has_word(words, sign.text)) continue;
    return "; this looks like " + std::string(sign.meaning) +
           ", which has no single waits; export pg_get_wait_event_trace()";
  }
  const size_t start = std::min(line.find_first_not_of(" \t|\""), line.size());
  if (line.substr(start).starts_with('(') && std::count(line.begin(), line.end(), ',') >= 6) {
    return "; each row is one value in brackets; write SELECT * FROM before the function's name";
  }
  if (is_wrapped(line)) return "; long values are cut by \\pset format wrapped; use psql --csv";
  if (has_grouped_digits(words)) return "; digits are in groups; set \\pset numericlocale off";
  if (line.starts_with('\'') && std::count(line.begin(), line.end(), '\'') >= 6) {
    return "; the fields are in apostrophes; leave out COPY's QUOTE option";
  }
  return "";
}

}  // namespace waitlab
