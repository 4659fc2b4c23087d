// The files of an extension's folder that a build may need. Failures are InputErrors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace waitlab::sim::live {

std::string contents_of(const std::filesystem::path& file);
void write_contents(const std::filesystem::path& file, std::string_view contents);

// The regular files under `folder` with that extension: shallower ones first, and then by name.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder,
                                               std::string_view extension);

// It leaves out hidden folders, data folders, CMake's build folders and what a compiler wrote, so
// that an earlier build in the folder neither gets linked in nor changes the fingerprint.
class SourceTree {
 public:
  static constexpr size_t kFileCountMax = 20'000;
  static constexpr uintmax_t kByteCountMax = uintmax_t{512} << 20;

  // `cache` is left out too, in case it lies inside the folder.
  SourceTree(const std::filesystem::path& folder, const std::filesystem::path& cache);

  const std::filesystem::path& folder() const { return folder_; }

  // A line for each file: its name, and a hash of its contents.
  std::string fingerprint() const;

  // Links become copies, so nothing that is written in `target` can reach the original.
  void copy_to(const std::filesystem::path& target) const;

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> files_;  // Relative, and sorted.
};

}  // namespace waitlab::sim::live
