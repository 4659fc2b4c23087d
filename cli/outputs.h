// Writes the commands' files. The path "-" is standard output. Failures are InputErrors.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace waitlab::cli {

// A reader sees the old contents or the new, never a part. Devices and pipes are written in place.
// A name that ends in .gz gets gzip data. An empty path is an output that nobody asked for, and is
// skipped.
void write_file(const std::string& path, const std::function<void(std::ostream&)>& produce);
void write_file(const std::string& path, std::string_view contents);

// The same, for bytes that are compressed already.
void write_bytes(const std::string& path, const std::function<void(std::ostream&)>& produce);

// For an end that does not unwind the stack. It is safe in a signal handler.
void remove_unfinished_output();

struct Output {
  std::string flag;
  std::string path;
};

// To be called before the work. Fails if an output is an input or another output, under whatever
// name, or if its name promises a compression other than gzip.
void check_outputs(const std::vector<Output>& outputs, const std::vector<std::string>& inputs);

}  // namespace waitlab::cli
