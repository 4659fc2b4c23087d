// A server finds its libraries and shared files relative to its own program, after resolving links.
// So a copy of that one file, among links to the others, is an installation of its own.
#include "sim/live/build/extension.h"

#include <cstring>

#include "hooks/trace/input_error.h"
#include "sim/live/build/source_tree.h"

namespace waitlab::sim::live {
namespace {

namespace fs = std::filesystem;

class InstallationMirror {
 public:
  explicit InstallationMirror(fs::path root) : root_(std::move(root)) {}

  // Makes the twin of `folder`, for our own files to go in.
  void open(const fs::path& folder) {
    if (folder.has_relative_path()) open(folder.parent_path());
    if (create_directories(twin(folder))) permissions(twin(folder), kReadable);
  }

  // The first file of a name wins.
  void add(const fs::path& file, const fs::path& folder) {
    open(folder);
    const fs::path target = twin(folder) / file.filename();
    if (copy_file(file, target, fs::copy_options::skip_existing)) permissions(target, kReadable);
  }

  // Links whatever `folder` has and its twin lacks.
  void complete(const fs::path& folder) {
    open(folder);
    if (!is_directory(folder)) return;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const fs::path link = twin(folder) / entry.path().filename();
      if (!exists(symlink_status(link))) create_symlink(entry.path(), link);
    }
  }

  fs::path twin(const fs::path& folder) const { return root_ / folder.relative_path(); }

 private:
  static constexpr auto kReadable = static_cast<fs::perms>(0755);

  fs::path root_;
};

size_t find_bytes(const std::string& bytes, const std::string& wanted, size_t from) {
  const void* found = memmem(&bytes[from], bytes.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? std::string::npos : static_cast<const char*>(found) - bytes.data();
}

// A conda package's server does not look beside itself. Its folders are strings with room to spare,
// which conda overwrites when it installs the package. We do the same to our copy. No other server
// has that room after them.
void repoint_folders(const fs::path& program, const PgConfig& server,
                     const InstallationMirror& mirror) {
  std::string bytes = contents_of(program);
  bool has_changed = false;
  for (const fs::path& real : {server.libraries, server.shared_files}) {
    const std::string twin = '\0' + mirror.twin(real).string() + '\0';
    std::string padded = '\0' + real.string();
    padded.resize(twin.size());
    for (size_t at = 0; (at = find_bytes(bytes, padded, at)) != std::string::npos;
         has_changed = true) {
      bytes.replace(at, twin.size(), twin);
    }
  }
  if (has_changed) write_contents(program, bytes);
}

}  // namespace

fs::path install_privately(const BuiltExtension& extension, const fs::path& folder) try {
  const PgConfig& server = extension.server;
  InstallationMirror mirror(absolute(folder) / "installation");
  const fs::path scripts = server.shared_files / "extension";
  // Our files come first: a link in their place would lead a later write to the real installation.
  mirror.add(server.programs / "postgres", server.programs);
  if (!extension.library.empty()) mirror.add(extension.library, server.libraries);
  for (const fs::path& file : extension.data_files) mirror.add(file, scripts);
  mirror.open(scripts);
  mirror.open(server.libraries);
  // ../lib is where a relocatable server looks for the libraries that it was linked with.
  for (const fs::path& real : {scripts, server.shared_files, server.libraries, server.programs,
                               server.programs.parent_path() / "lib"}) {
    mirror.complete(real);
  }
  fs::path program = mirror.twin(server.programs) / "postgres";
  repoint_folders(program, server, mirror);
  return program;
} catch (const fs::filesystem_error& failure) {
  throw InputError(failure.path1().string(), 0, failure.code().message());
}

}  // namespace waitlab::sim::live
