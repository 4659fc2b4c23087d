#include "cli/outputs.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "hooks/trace/input_error.h"

namespace waitlab::cli {
namespace {

namespace fs = std::filesystem;

std::atomic<const char*> unfinished_path;

[[noreturn]] void fail_to_write(const std::string& path, int error = errno) {
  throw InputError(path, 0, std::string("cannot write: ") + std::strerror(error));
}

// zlib does the buffering, and writes plain text too.
class ZlibBuffer final : public std::streambuf {
 public:
  explicit ZlibBuffer(gzFile file) : file_(file) {}

  int error = 0;  // The errno of a write that failed. The stream makes none after that.

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    const auto written = static_cast<std::streamsize>(gzfwrite(bytes, 1, size, file_));
    if (written != size) error = errno;
    return written;
  }
  int_type overflow(int_type letter) override {
    const char byte = traits_type::to_char_type(letter);
    return xsputn(&byte, 1) == 1 ? letter : traits_type::eof();
  }

  gzFile file_;
};

// Closes the descriptor, which may be that of a failed open().
void write_descriptor(int descriptor, const std::string& path, bool compresses,
                      const std::function<void(std::ostream&)>& produce) {
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(descriptor, compresses ? "w" : "wT"),
                                                  gzclose);
  if (!file) fail_to_write(path);
  ZlibBuffer buffer(file.get());
  std::ostream out(&buffer);
  produce(out);
  if (!out) fail_to_write(path, buffer.error);
  if (gzclose(file.release()) != Z_OK) fail_to_write(path);
}

// While one lives, a signal that would end the program removes a file first. A signal that the
// command catches or ignores ends nothing, and is left alone.
class RemovalOnSignal {
 public:
  explicit RemovalOnSignal(const std::string& path) {
    unfinished_path = path.c_str();
    for (const int signal :
         {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGXCPU, SIGXFSZ}) {
      struct sigaction before = {};
      sigaction(signal, nullptr, &before);
      if (before.sa_handler != SIG_DFL) continue;
      caught_.push_back(signal);
      std::signal(signal, remove_and_end);
    }
  }
  RemovalOnSignal(const RemovalOnSignal&) = delete;
  RemovalOnSignal& operator=(const RemovalOnSignal&) = delete;
  ~RemovalOnSignal() {
    for (const int signal : caught_) std::signal(signal, SIG_DFL);
    unfinished_path = nullptr;
  }

 private:
  static void remove_and_end(int signal) {
    remove_unfinished_output();
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  std::vector<int> caught_;
};

// The file that a name leads to, which need not exist yet.
fs::path place_of(const std::string& path) {
  constexpr int kLinksMax = 40;  // As in the kernel.
  std::error_code ignored;       // Opening the file gives the better message.
  fs::path place = fs::absolute(path);
  for (int count = 0; fs::is_symlink(place, ignored); ++count) {
    if (count == kLinksMax) fail_to_write(path, ELOOP);
    place = place.parent_path() / fs::read_symlink(place);
  }
  return place;
}

void write_whole(const std::string& path, bool compresses,
                 const std::function<void(std::ostream&)>& produce) {
  if (path.empty()) return;
  if (path == "-") return produce(std::cout);
  std::error_code ignored;  // Opening the file gives the better message.
  const fs::file_status existing = fs::status(path, ignored);
  const bool exists = fs::exists(existing);
  if (exists && !fs::is_regular_file(existing)) {
    return write_descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC), path, compresses, produce);
  }

  // Renaming onto a symbolic link would replace the link instead of its target.
  const std::string target = place_of(path);
  const std::string temporary = target + ".tmp" + std::to_string(getpid());
  const RemovalOnSignal on_signal(temporary);
  const mode_t mode = exists ? static_cast<mode_t>(existing.permissions() & fs::perms::all) : 0666;
  const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0) fail_to_write(path);
  const absl::Cleanup on_error = [&] { unlink(temporary.c_str()); };
  write_descriptor(descriptor, path, compresses, produce);
  if (rename(temporary.c_str(), target.c_str()) != 0) fail_to_write(path);
}

// Whether writing to `output` would replace `other`, which need not exist yet.
bool replaces(const std::string& output, const std::string& other) {
  if (output == "-" || other == "-" || other.empty()) return false;
  std::error_code ignored;  // Opening the file gives the better message.
  if (fs::exists(output, ignored)) {
    return fs::is_regular_file(output, ignored) && fs::equivalent(output, other, ignored);
  }
  const fs::path place = fs::weakly_canonical(place_of(output), ignored);
  return !place.empty() && place == fs::weakly_canonical(place_of(other), ignored);
}

bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

}  // namespace

void remove_unfinished_output() {
  if (const char* path = unfinished_path) unlink(path);
}

void write_file(const std::string& path, const std::function<void(std::ostream&)>& produce) {
  write_whole(path, /*compresses=*/absl::EndsWithIgnoreCase(path, ".gz"), produce);
}

void write_bytes(const std::string& path, const std::function<void(std::ostream&)>& produce) {
  write_whole(path, /*compresses=*/false, produce);
}

void write_file(const std::string& path, std::string_view contents) {
  write_file(path, [&](std::ostream& out) { out << contents; });
}

void check_outputs(const std::vector<Output>& outputs, const std::vector<std::string>& inputs) {
  for (size_t index = 0; index < outputs.size(); ++index) {
    const auto& [flag, path] = outputs[index];
    if (path.empty()) continue;
    for (const char* suffix : {".bz2", ".xz", ".zst", ".lz4", ".zip"}) {
      if (!absl::EndsWithIgnoreCase(path, suffix)) continue;
      throw InputError(path, 0, "the only compression is gzip; end the name in .gz");
    }
    for (const std::string& input : inputs) {
      if (!replaces(path, input)) continue;
      throw InputError(path, 0, "this is an input file; give the output another name");
    }
    for (const Output& earlier : std::span(outputs).first(index)) {
      const std::string both = earlier.flag + " and " + flag;
      if (is_standard_output(path) && is_standard_output(earlier.path)) {
        throw InputError("only one of " + both + " can go to standard output");
      }
      if (replaces(path, earlier.path)) {
        throw InputError(path, 0, both + " name the same file; give each a name of its own");
      }
    }
  }
}

}  // namespace waitlab::cli
