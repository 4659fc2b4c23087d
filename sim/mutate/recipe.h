// How a folder of sources becomes something to search: as a subject, or as an extension.
#pragma once

#include <filesystem>

#include "sim/live/host.h"

namespace waitlab::sim::mutate {

// A copy of the user's folder, and an empty folder for whatever is made from it.
struct Workplace {
  std::filesystem::path sources;
  std::filesystem::path products;
};

struct Recipe {
  std::filesystem::path folder;  // The user's, which is never written to.
  // Returns the library. It is called again after each edit. Throws InputError.
  std::function<std::filesystem::path(const Workplace&)> build;
  // For what was built last. Call it in a process of its own, since a library cannot be unloaded.
  std::function<std::unique_ptr<Host>(const Workplace&)> make_host;
};

// `command` is for the shell. If it is empty, every C and C++ file goes into the library.
Recipe subject_recipe(const std::filesystem::path& folder, const std::string& command);
Recipe extension_recipe(const live::LiveOptions& options);

// Headers too. Relative to `folder`, and sorted.
std::vector<std::filesystem::path> source_files_of(const std::filesystem::path& folder);

}  // namespace waitlab::sim::mutate
