#include "cli/files.h"

#include <unistd.h>
#include <zlib.h>

#include <cstring>
#include <filesystem>
#include <functional>
#include <iostream>

#include "hooks/trace/event_names.h"
#include "hooks/trace/input_error.h"

namespace waitlab::cli {
namespace {

constexpr size_t kChunkBytes = 65'536;
constexpr std::string_view kGzipMagic = "\x1f\x8b";

[[noreturn]] void fail_with_errno(std::string_view file, const std::string& action) {
  throw InputError(file, 0, "cannot " + action + ": " + std::strerror(errno));
}

class InputFile {
 public:
  explicit InputFile(const std::string& path)
      : name(input_name(path)),
        file_(path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"),
              std::fclose) {
    if (!file_) fail_with_errno(name, "open");
  }

  // Short only at the end of the file, even from a pipe. Valid until the next call.
  std::string_view next_chunk() {
    if (std::feof(file_.get()) != 0) return {};
    const size_t size = std::fread(buffer_.data(), 1, buffer_.size(), file_.get());
    if (std::ferror(file_.get()) != 0) fail_with_errno(name, "read");
    return {buffer_.data(), size};
  }

  const std::string name;

 private:
  std::string buffer_ = std::string(kChunkBytes, '\0');
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

// zlib's gzread() is not used, because it passes over bytes that follow a member in silence.
void feed_gzip(InputFile& file, std::string_view chunk,
               const std::function<void(std::string_view)>& take) {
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
        throw InputError(file.name, 0,
                         std::string("the gzip data is damaged: ") +
                             (stream.msg != nullptr ? stream.msg : zError(status)));
      }
      take({text.data(), text.size() - stream.avail_out});
    }
  }
  if (status != Z_STREAM_END) {
    throw InputError(file.name, 0, "the gzip data is cut off; copy the file again");
  }
}

}  // namespace

void read_traces(const std::vector<std::string>& paths, SpooledTrace& reader) {
  for (const std::string& path : paths) {
    InputFile file(path);
    reader.begin_file(file.name);
    std::string_view chunk = file.next_chunk();
    if (chunk.starts_with(kGzipMagic)) {
      feed_gzip(file, chunk, [&](std::string_view text) { reader.feed(text); });
    } else {
      for (; !chunk.empty(); chunk = file.next_chunk()) reader.feed(chunk);
    }
  }
  reader.finish();
  for (const std::string& warning : warnings_about_names(reader.names())) {
    std::cerr << "waitlab: warning: " << warning << '\n';
  }
}

Trace read_traces(const std::vector<std::string>& paths) {
  SpooledTrace reader(kSpoolInMemory);
  read_traces(paths, reader);
  return std::move(reader).load();
}

std::string read_file(const std::string& path, size_t size_limit_bytes) {
  InputFile file(path);
  std::string contents;
  const auto take = [&](std::string_view text) {
    if (contents.append(text).size() <= size_limit_bytes) return;
    throw InputError(
        file.name, 0,
        "the file is larger than the limit of " + std::to_string(size_limit_bytes) + " bytes");
  };
  std::string_view chunk = file.next_chunk();
  if (path.ends_with(".gz") && chunk.starts_with(kGzipMagic)) {
    feed_gzip(file, chunk, take);
  } else {
    for (; !chunk.empty(); chunk = file.next_chunk()) take(chunk);
  }
  return contents;
}

std::string input_name(const std::string& path) { return path == "-" ? "<stdin>" : path; }

std::string input_title(const std::string& path) {
  return std::filesystem::path(input_name(path)).filename();
}

}  // namespace waitlab::cli
