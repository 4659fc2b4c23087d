#include "sim/mutate/recipe.h"

#include <absl/strings/strip.h>

#include "hooks/trace/input_error.h"
#include "sim/live/build/source_tree.h"
#include "sim/model/model_host.h"
#include "sim/subject/loader.h"
#include "sim/support/child.h"

namespace waitlab::sim::mutate {
namespace {

namespace fs = std::filesystem;

struct PublicHeader {
  const char* name;
  const char* text;
};
constexpr PublicHeader kPublicHeaders[] = {
#include "public_headers.inc"
};

bool is_header(const fs::path& file) { return file.extension().string().starts_with(".h"); }

std::string compiler_for(bool is_c) {
  const char* chosen = std::getenv(is_c ? "CC" : "CXX");
  if (chosen == nullptr || *chosen == '\0') return is_c ? "cc" : "c++";
  return fs::path(chosen).has_parent_path() ? fs::absolute(chosen).string() : chosen;
}

fs::path library_in(const Workplace& place) { return place.products / "subject.so"; }

// A file is compiled again only if it, or any header, is newer than its object. Some optimisation
// lets more of the mutants that change nothing come out as the original's object code.
void build_plainly(const Workplace& place) {
  const fs::path include = place.products / "include";
  if (!exists(include)) {
    for (const PublicHeader& it : kPublicHeaders) live::write_contents(include / it.name, it.text);
  }
  const std::vector<fs::path> files = source_files_of(place.sources);
  fs::file_time_type headers_changed = fs::file_time_type::min();
  for (const fs::path& file : files) {
    if (is_header(file))
      headers_changed = std::max(headers_changed, last_write_time(place.sources / file));
  }

  std::vector<std::string> link = {compiler_for(/*is_c=*/true), "-shared", "-o", library_in(place)};
  for (const fs::path& file : files) {
    if (is_header(file)) continue;
    const bool is_c = file.extension() == ".c";
    if (!is_c) link[0] = compiler_for(is_c);
    const fs::path object =
        link.emplace_back(place.products / (std::to_string(link.size()) + ".o"));
    const auto changed = std::max(headers_changed, last_write_time(place.sources / file));
    if (exists(object) && last_write_time(object) > changed) continue;
    run_child({.arguments = {compiler_for(is_c), is_c ? "-std=gnu17" : "-std=gnu++20", "-O1",
                             "-fPIC", "-w", "-I.", "-Iinclude", "-I" + include.string(), "-c",
                             fs::path(".") / file, "-o", object},
               .folder = place.sources});
  }
  run_child({link});
}

void build_by_command(const Workplace& place, const fs::path& original,
                      const std::string& command) try {
  run_child({.arguments = {"sh", "-c", command},
             .folder = place.sources,
             .variables = {"WAITLAB_LIBRARY=" + library_in(place).string(),
                           "WAITLAB_FOLDER=" + fs::absolute(original).string()},
             .keeps_pg_variables = true});
} catch (const InputError& failure) {
  throw InputError("the build failed: " +
                   std::string(absl::StripPrefix(failure.what(), "sh failed: ")));
}

live::LiveOptions options_in(const Workplace& place, live::LiveOptions options) {
  options.build.folder = place.sources;
  options.build.cache = place.products;
  return options;
}

}  // namespace

Recipe subject_recipe(const fs::path& folder, const std::string& command) {
  const auto build = [=](const Workplace& place) {
    remove(library_in(place));
    command.empty() ? build_plainly(place) : build_by_command(place, folder, command);
    if (!exists(library_in(place))) throw InputError("the build did not write $WAITLAB_LIBRARY");
    return library_in(place);
  };
  const auto make_host = [](const Workplace& place) {
    return std::make_unique<ModelHost>(load_subject(library_in(place)));
  };
  return {folder, build, make_host};
}

Recipe extension_recipe(const live::LiveOptions& options) {
  const auto build = [=](const Workplace& place) {
    remove_all(place.products);  // The cache would keep every mutant.
    return live::build_extension(options_in(place, options).build).library;
  };
  const auto make_host = [=](const Workplace& place) {
    live::LiveOptions own = options_in(place, options);
    own.model = std::make_shared<ModelHost>(load_subject(""));
    auto host = std::make_unique<live::LiveHost>(std::move(own));
    host->surface();
    return host;
  };
  return {options.build.folder, build, make_host};
}

std::vector<fs::path> source_files_of(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const char* extension : {".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"}) {
    for (const fs::path& file : live::files_under(folder, extension))
      files.push_back(file.lexically_relative(folder));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace waitlab::sim::mutate
