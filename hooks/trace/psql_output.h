// What psql and COPY put around a table's rows, and the settings under which they write something
// that is not read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace waitlab {

// Whether the line has Unicode's box-drawing characters, and the line with ASCII's in their place.
bool has_unicode_borders(std::string_view line);
std::string with_ascii_borders(std::string_view line);

// The count in psql's footer, "(12 rows)", in any language that puts it first.
std::optional<int64_t> footer_row_count(std::string_view line);

// A timing, a command tag, \watch's title, a reply to \pset, or the end of COPY's data.
bool is_psql_remark(std::string_view line);

// For a line that proves a file to be in a format that is not read: what it is and what to change.
std::optional<std::string> other_format_of(std::string_view line);

// For a line that could not be read: "; " and the setting or query that probably made it so, or "".
std::string likely_cause_of(std::string_view line);

}  // namespace waitlab
