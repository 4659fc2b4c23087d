// Files for the commands. The path "-" is standard input or output. Failures are InputErrors.
#pragma once

#include <functional>

#include "hooks/trace/spooled_trace.h"

namespace waitlab::cli {

// Merges the files, each of which may be compressed with gzip.
void read_traces(const std::vector<std::string>& paths, SpooledTrace& reader);
// The same, with all the rows in memory.
Trace read_traces(const std::vector<std::string>& paths);

// The bytes as they are, never decompressed.
std::string read_file(const std::string& path, size_t size_limit_bytes);

// A reader sees the old contents or the new, never a part. Devices and pipes are written in place.
// An empty path is an output that nobody asked for, and is skipped.
void write_file(const std::string& path, const std::function<void(std::ostream&)>& produce);
void write_file(const std::string& path, std::string_view contents);

// Fails if `output` is one of `inputs`, under whatever name.
void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs);

// How messages name the input at `path`.
std::string input_name(const std::string& path);

// How a page does: without folders, because it may be passed on.
std::string input_title(const std::string& path);

}  // namespace waitlab::cli
