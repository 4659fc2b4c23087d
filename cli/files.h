// Reads the commands' files. The path "-" is standard input. Failures are InputErrors.
#pragma once

#include "hooks/trace/spooled_trace.h"

namespace waitlab::cli {

// Merges the files, each of which may be compressed with gzip.
void read_traces(const std::vector<std::string>& paths, SpooledTrace& reader);
// The same, with all the rows in memory.
Trace read_traces(const std::vector<std::string>& paths);

// Decompressed only if the name ends in .gz, because a fuzzer's input may begin with any bytes.
std::string read_file(const std::string& path, size_t size_limit_bytes);

// How messages name the input at `path`.
std::string input_name(const std::string& path);

// How a page does: without folders, because it may be passed on.
std::string input_title(const std::string& path);

}  // namespace waitlab::cli
