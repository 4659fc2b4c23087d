#include "cli/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <memory>
#include <set>
#include <utility>

#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_reader.h"

namespace waitlab::cli {
namespace {

constexpr size_t kChunkBytes = 65'536;

[[noreturn]] void fail_with_errno(std::string_view file, std::string_view action, int error) {
  throw InputError(file, 0, "cannot " + std::string(action) + ": " + std::strerror(error));
}

class InputFile {
 public:
  explicit InputFile(const std::string& path)
      : name_(input_name(path)),
        descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_with_errno(name_, "open", errno);
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { close(descriptor_); }

  [[nodiscard]] const std::string& name() const { return name_; }

  // Short only at the end of the file, even from a pipe. Valid until the next call.
  std::string_view next_chunk() {
    size_t size = 0;
    while (size < buffer_.size() && !ended_) {
      const ssize_t count = read(descriptor_, &buffer_[size], buffer_.size() - size);
      if (count < 0 && errno != EINTR) fail_with_errno(name_, "read", errno);
      if (count > 0) size += count;
      ended_ = count == 0;
    }
    return {buffer_.data(), size};
  }

 private:
  std::string name_;
  std::string buffer_ = std::string(kChunkBytes, '\0');
  int descriptor_;
  bool ended_ = false;
};

// zlib's gzread() is not used, because it passes over bytes that follow a member in silence.
void feed_gzip(InputFile& file, std::string_view chunk, TraceReader& reader) {
  constexpr int kGzipOnly = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipOnly) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  std::string text(kChunkBytes, '\0');
  int status = Z_OK;
  for (; !chunk.empty(); chunk = file.next_chunk()) {
    stream.next_in = reinterpret_cast<const Bytef*>(chunk.data());
    stream.avail_in = static_cast<uInt>(chunk.size());
    while (stream.avail_in > 0 || (stream.avail_out == 0 && status == Z_OK)) {
      if (status == Z_STREAM_END) inflateReset(&stream);
      stream.next_out = reinterpret_cast<Bytef*>(text.data());
      stream.avail_out = static_cast<uInt>(text.size());
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
        throw InputError(file.name(), 0,
                         std::string("the gzip data is damaged: ") +
                             (stream.msg != nullptr ? stream.msg : zError(status)));
      }
      reader.feed({text.data(), text.size() - stream.avail_out});
    }
  }
  if (status != Z_STREAM_END) {
    throw InputError(file.name(), 0, "the gzip data is cut off; copy the file again");
  }
}

// The rules compare names exactly, so a file whose text was recased reads as something else.
void warn_about_respelt_names(const NameTable& names) {
  std::set<std::string> warned;
  const auto check = [&](std::string_view name, std::string_view proper) {
    if (name == proper || lower_case(name) != lower_case(proper)) return;
    if (!warned.emplace(proper).second) return;
    std::cerr << "waitlab: warning: " << in_quotes(name) << " is not read as " << in_quotes(proper)
              << ", because event names are case-sensitive\n";
  };
  for (NameId id = 0; id < names.size(); ++id) {
    check(names[id].type, kMarkerType);
    check(names[id].type, "Client");
    if (names[id].kind != RecordKind::kOtherMarker) continue;
    for (uint8_t kind = 1; kind < static_cast<uint8_t>(RecordKind::kOtherMarker); ++kind) {
      check(names[id].event, marker_name(static_cast<RecordKind>(kind)));
    }
  }
}

// Renaming onto a symbolic link would replace the link instead of its target.
std::string through_links(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> target(realpath(path.c_str(), nullptr), std::free);
  return target ? target.get() : path;
}

// Writes to a temporary file beside the target, which commit() renames and anything else removes.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path) : path_(path) {
    struct stat existing {};
    const bool exists = stat(path.c_str(), &existing) == 0;
    if (exists && !S_ISREG(existing.st_mode)) {
      descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    } else {
      target_ = through_links(path);
      temporary_ = target_ + ".tmp" + std::to_string(getpid());
      descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         exists ? existing.st_mode & 0777 : 0666);
    }
    if (descriptor_ < 0) fail_with_errno(path_, "write", errno);
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() {
    if (descriptor_ >= 0) close(descriptor_);
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  void append(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) fail_with_errno(path_, "write", errno);
      if (count > 0) bytes.remove_prefix(count);
    }
  }

  void commit() {
    if (close(std::exchange(descriptor_, -1)) != 0 ||
        (!temporary_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0)) {
      fail_with_errno(path_, "write", errno);
    }
    temporary_.clear();
  }

 private:
  std::string path_;
  std::string target_;
  std::string temporary_;  // Empty when writing in place.
  int descriptor_ = -1;
};

}  // namespace

Trace read_traces(const std::vector<std::string>& paths) {
  TraceReader reader;
  for (const std::string& path : paths) {
    InputFile file(path);
    reader.begin_file(file.name());
    std::string_view chunk = file.next_chunk();
    if (chunk.starts_with("\x1f\x8b")) {
      feed_gzip(file, chunk, reader);
    } else {
      for (; !chunk.empty(); chunk = file.next_chunk()) reader.feed(chunk);
    }
  }
  Trace trace = std::move(reader).finish();
  warn_about_respelt_names(trace.names);
  return trace;
}

std::string read_file(const std::string& path, size_t size_limit_bytes) {
  InputFile file(path);
  std::string contents;
  for (std::string_view chunk = file.next_chunk(); !chunk.empty(); chunk = file.next_chunk()) {
    if (contents.append(chunk).size() <= size_limit_bytes) continue;
    throw InputError(
        file.name(), 0,
        "the file is larger than the limit of " + std::to_string(size_limit_bytes) + " bytes");
  }
  return contents;
}

void write_file_atomically(const std::string& path, std::string_view contents) {
  stream_file_atomically(path, [&](const ChunkSink& sink) { sink(contents); });
}

void stream_file_atomically(const std::string& path,
                            const std::function<void(const ChunkSink&)>& produce) {
  if (path == "-") {
    produce([](std::string_view bytes) { std::cout << bytes; });
    return;
  }
  OutputFile file(path);
  produce([&](std::string_view bytes) { file.append(bytes); });
  file.commit();
}

void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs) {
  struct stat written {};
  if (output == "-" || stat(output.c_str(), &written) != 0 || !S_ISREG(written.st_mode)) return;
  for (const std::string& input : inputs) {
    struct stat source {};
    if (stat(input.c_str(), &source) == 0 && source.st_dev == written.st_dev &&
        source.st_ino == written.st_ino) {
      throw InputError(output, 0, "this is an input file; give the output another name");
    }
  }
}

std::string input_name(const std::string& path) { return path == "-" ? "<stdin>" : path; }

}  // namespace waitlab::cli
