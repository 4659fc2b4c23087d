#include "sim/live/build/source_tree.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "hooks/trace/input_error.h"
#include "sim/support/child.h"

namespace waitlab::sim::live {
namespace {

namespace fs = std::filesystem;

bool holds_no_sources(const fs::path& folder) {
  std::error_code unreadable;
  return folder.filename().string().starts_with('.') || folder.filename() == "waitlab-failures" ||
         exists(folder / "CMakeCache.txt", unreadable) || exists(folder / "PG_VERSION", unreadable);
}

bool is_build_product(const fs::path& file) {
  constexpr std::array kExtensions = {".o", ".so", ".a", ".bc", ".d", ".gcda", ".gcno"};
  return std::ranges::count(kExtensions, file.extension()) != 0;
}

// Following such a link would never end.
bool links_to_an_ancestor(const fs::directory_entry& entry) {
  if (!entry.is_symlink()) return false;
  const std::string target = canonical(entry.path()) / "";
  return (canonical(entry.path().parent_path()) / "").string().starts_with(target);
}

}  // namespace

std::string contents_of(const fs::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw_system_error("cannot read " + file.string());
  std::ostringstream contents;
  contents << stream.rdbuf();
  return std::move(contents).str();
}

void write_contents(const fs::path& file, std::string_view contents) {
  create_directories(file.parent_path());
  std::ofstream stream(file, std::ios::binary);
  stream << contents << std::flush;
  if (!stream) throw_system_error("cannot write " + file.string());
}

std::vector<fs::path> files_under(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == extension && entry.is_regular_file()) files.push_back(entry);
  }
  std::ranges::sort(files, {}, [](const fs::path& file) {
    return std::pair(std::distance(file.begin(), file.end()), file.string());
  });
  return files;
}

SourceTree::SourceTree(const fs::path& folder, const fs::path& cache) {
  if (!is_directory(folder)) throw InputError(folder.string(), 0, "there is no such folder");
  folder_ = canonical(folder);
  uintmax_t byte_count = 0;
  constexpr auto kOptions = fs::directory_options::follow_directory_symlink |
                            fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator it(folder_, kOptions), end; it != end; ++it) {
    if (it->is_directory()) {
      if (holds_no_sources(*it) || links_to_an_ancestor(*it) || equivalent(*it, cache)) {
        it.disable_recursion_pending();
      }
    } else if (it->is_regular_file() && !is_build_product(*it)) {
      files_.push_back(it->path().lexically_relative(folder_));
      byte_count += it->file_size();
    }
    if (files_.size() > kFileCountMax || byte_count > kByteCountMax) {
      throw InputError(folder.string(), 0,
                       absl::StrCat("an extension's folder may hold at most ", kFileCountMax,
                                    " files and ", kByteCountMax >> 20, " MiB"));
    }
  }
  std::ranges::sort(files_);
}

std::string SourceTree::fingerprint() const {
  std::string lines;
  for (const fs::path& file : files_) {
    const size_t hash = std::hash<std::string>()(contents_of(folder_ / file));
    absl::StrAppend(&lines, file.string(), " ", hash, "\n");
  }
  return lines;
}

void SourceTree::copy_to(const fs::path& target) const {
  create_directories(target);
  for (const fs::path& file : files_) {
    create_directories((target / file).parent_path());
    copy_file(folder_ / file, target / file);
    permissions(target / file, fs::perms::owner_write, fs::perm_options::add);
    // Otherwise make would remake generated files that the folder ships, such as a parser.
    last_write_time(target / file, last_write_time(folder_ / file));
  }
}

}  // namespace waitlab::sim::live
