#include "cli/files.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "hooks/trace/event_names.h"
#include "hooks/trace/input_error.h"

namespace waitlab::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChunkBytes = 65'536;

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
void feed_gzip(InputFile& file, std::string_view chunk, SpooledTrace& reader) {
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
      reader.feed({text.data(), text.size() - stream.avail_out});
    }
  }
  if (status != Z_STREAM_END) {
    throw InputError(file.name, 0, "the gzip data is cut off; copy the file again");
  }
}

void write_in_place(const fs::path& path, const std::string& name,
                    const std::function<void(std::ostream&)>& produce) {
  std::ofstream out(path);
  if (out) produce(out);
  if (out) out.close();
  if (!out) fail_with_errno(name, "write");
}

}  // namespace

void read_traces(const std::vector<std::string>& paths, SpooledTrace& reader) {
  for (const std::string& path : paths) {
    InputFile file(path);
    reader.begin_file(file.name);
    std::string_view chunk = file.next_chunk();
    if (chunk.starts_with("\x1f\x8b")) {
      feed_gzip(file, chunk, reader);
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
  for (std::string_view chunk = file.next_chunk(); !chunk.empty(); chunk = file.next_chunk()) {
    if (contents.append(chunk).size() <= size_limit_bytes) continue;
    throw InputError(
        file.name, 0,
        "the file is larger than the limit of " + std::to_string(size_limit_bytes) + " bytes");
  }
  return contents;
}

void write_file(const std::string& path, const std::function<void(std::ostream&)>& produce) {
  if (path.empty()) return;
  if (path == "-") return produce(std::cout);
  std::error_code ignored;  // Opening the file gives the better message.
  const fs::file_status existing = fs::status(path, ignored);
  const bool exists = fs::exists(existing);
  if (exists && !fs::is_regular_file(existing)) return write_in_place(path, path, produce);

  // Renaming onto a symbolic link would replace the link instead of its target.
  const std::string target = exists ? fs::canonical(path).string() : path;
  const std::string temporary = target + ".tmp" + std::to_string(getpid());
  const int created = open(temporary.c_str(), O_CREAT | O_EXCL, exists ? 0600 : 0666);
  if (created < 0 || close(created) != 0) fail_with_errno(path, "write");
  const absl::Cleanup remove = [&] { unlink(temporary.c_str()); };
  write_in_place(temporary, path, produce);
  if (exists) fs::permissions(temporary, existing.permissions() & fs::perms::all, ignored);
  if (rename(temporary.c_str(), target.c_str()) != 0) fail_with_errno(path, "write");
}

void write_file(const std::string& path, std::string_view contents) {
  write_file(path, [&](std::ostream& out) { out << contents; });
}

void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs) {
  std::error_code ignored;  // A file that is not there is not overwritten.
  if (output == "-" || !fs::is_regular_file(output, ignored)) return;
  for (const std::string& input : inputs) {
    if (!fs::equivalent(input, output, ignored)) continue;
    throw InputError(output, 0, "this is an input file; give the output another name");
  }
}

std::string input_name(const std::string& path) { return path == "-" ? "<stdin>" : path; }

std::string input_title(const std::string& path) { return fs::path(input_name(path)).filename(); }

}  // namespace waitlab::cli
