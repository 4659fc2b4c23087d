// An entry of the cache is a folder, named by its digest:
//
//   lock           held by whoever builds or checks the entry. Its time is that of the last use.
//   overlay/       our headers and flags
//   sources/NAME/  the copy that make ran in
//   inputs         the headers read from elsewhere, and their times. Written last, it marks
//   success.
#include "sim/live/build/extension.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "hooks/trace/input_error.h"
#include "sim/live/build/compiler.h"
#include "sim/live/build/control_file.h"
#include "sim/live/build/source_tree.h"
#include "sim/support/child.h"

namespace waitlab::sim::live {
namespace {

namespace fs = std::filesystem;

fs::path default_build_cache() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return fs::path(cache) / "waitlab";
  const char* home = std::getenv("HOME");
  if (home != nullptr && *home != '\0') return fs::path(home) / ".cache/waitlab";
  throw InputError("set HOME or XDG_CACHE_HOME, to say where builds are kept");
}

std::string outside_inputs(const fs::path& sources) {
  std::set<std::string> paths;
  for (const fs::path& rules : files_under(sources, ".d")) {
    const std::string text = absl::StrReplaceAll(contents_of(rules), {{"\\ ", "\1"}});
    for (const absl::string_view word : absl::StrSplit(text, absl::ByAnyChar(" \n"))) {
      if (absl::StartsWith(word, "/")) paths.insert(absl::StrReplaceAll(word, {{"\1", " "}}));
    }
  }
  std::string lines;
  for (const std::string& path : paths) {
    std::error_code gone;
    absl::StrAppend(&lines, path, " ", fs::last_write_time(path, gone).time_since_epoch().count(),
                    "\n");
  }
  return lines;
}

// The folder's namesake, or else the shallowest. Empty if there is none. NAME--1.1.control is no
// candidate, since it only amends NAME.control.
fs::path main_control_file(const fs::path& sources) {
  fs::path chosen;
  for (const fs::path& file : files_under(sources, ".control")) {
    if (file.stem() == sources.filename()) return file;
    if (chosen.empty() && !absl::StrContains(file.stem().string(), "--")) chosen = file;
  }
  return chosen;
}

ControlFile read_control_file(const fs::path& file) {
  return ControlFile::parse(contents_of(file), file.filename().string());
}

// The name to give the library of a folder without a Makefile.
std::string plain_library_name(const fs::path& sources) {
  std::string name = sources.filename();
  if (const fs::path control = main_control_file(sources); !control.empty()) {
    name = read_control_file(control).library;
    if (name.empty()) name = control.stem();
  }
  std::ranges::replace_if(
      name, [](char letter) { return !absl::ascii_isalnum(letter) && letter != '-'; }, '_');
  return name;
}

fs::path find_built_library(const fs::path& sources, const std::string& name) {
  const std::vector<fs::path> libraries = files_under(sources, ".so");
  if (libraries.empty()) throw InputError("its Makefile built no shared library");
  for (const fs::path& library : libraries) {
    if (library.stem() == name) return library;
  }
  if (libraries.size() == 1) return libraries[0];
  throw InputError("it has several libraries, and no control file's module_pathname chooses one");
}

// Adds the libraries of the extensions that `control` requires, each after those that it requires.
void preload_required(const ControlFile& control, BuiltExtension& extension,
                      std::set<std::string>& seen) {
  for (const std::string& name : control.required) {
    if (!seen.insert(name).second) continue;
    const fs::path file = name + ".control";
    const auto own = std::ranges::find(extension.data_files, file, &fs::path::filename);
    const fs::path path = own != extension.data_files.end()
                              ? *own
                              : extension.server.shared_files / "extension" / file;
    if (!exists(path)) {
      throw InputError("it requires the extension " + in_quotes(name) + ", which is not in " +
                       path.parent_path().string());
    }
    const ControlFile required = read_control_file(path);
    preload_required(required, extension, seen);
    if (exists(extension.server.libraries / (required.library + ".so"))) {
      extension.preloads.push_back(required.library);
    }
  }
}

void describe_with_control_file(const fs::path& file, BuiltExtension& extension) {
  const ControlFile control = read_control_file(file);
  extension.name = file.stem();
  extension.library = find_built_library(
      extension.sources, control.library.empty() ? extension.name : control.library);
  extension.data_files = files_under(extension.sources, ".control");
  std::vector<std::string> scripts;
  for (const fs::path& script : files_under(extension.sources, ".sql")) {
    if (!absl::StrContains(script.filename().string(), "--")) continue;
    extension.data_files.push_back(script);
    scripts.push_back(script.filename());
  }
  if (!scripts_reach(scripts, extension.name, control.default_version)) {
    throw InputError(file.filename().string(), 0,
                     "no script, and no chain of upgrade scripts, installs its default_version " +
                         in_quotes(control.default_version));
  }
  std::set<std::string> seen = {extension.name};
  preload_required(control, extension, seen);
  extension.install_sql = absl::StrCat(
      "CREATE EXTENSION \"", absl::StrReplaceAll(extension.name, {{"\"", "\"\""}}), "\" CASCADE");
}

// Fills in what only the built folder can tell, since make may generate any of these files.
void describe_built(BuiltExtension& extension) {
  if (const fs::path control = main_control_file(extension.sources); !control.empty()) {
    describe_with_control_file(control, extension);
  } else {
    extension.library = find_built_library(extension.sources, extension.sources.filename());
    extension.name = extension.library.stem();
  }
  extension.preloads.push_back(extension.library.stem());
}

void build_entry(const SourceTree& tree, const InstrumentingCompiler& compiler,
                 const fs::path& entry, BuiltExtension& extension) {
  create_directories(entry);
  const int lock = open((entry / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (lock < 0) throw_system_error("cannot write in " + entry.string());
  const absl::Cleanup unlock = [lock] { close(lock); };
  if (flock(lock, LOCK_EX) != 0) throw_system_error("cannot lock " + entry.string());
  futimens(lock, nullptr);

  const fs::path inputs = entry / "inputs";
  extension.was_cached = exists(inputs) && exists(extension.sources) &&
                         contents_of(inputs) == outside_inputs(extension.sources) + "end\n";
  if (extension.was_cached) return describe_built(extension);

  for (const char* part : {"inputs", "sources", "overlay"}) remove_all(entry / part);
  tree.copy_to(extension.sources);
  compiler.build(extension.sources, tree.folder(), entry / "overlay",
                 plain_library_name(extension.sources));
  describe_built(extension);
  compiler.check_library(extension.library);
  write_contents(inputs, outside_inputs(extension.sources) + "end\n");
}

// Removes the entries that were last used a week or more before this one. Every edit of a source
// makes a new entry, so the cache would otherwise only grow.
void prune_beside(const fs::path& newest) {
  const auto cutoff = last_write_time(newest / "lock") - std::chrono::weeks(1);
  for (const fs::directory_entry& item : fs::directory_iterator(newest.parent_path())) {
    const fs::path& entry = item.path();
    const std::string name = entry.filename();
    const bool is_ours = name.size() == newest.filename().string().size() &&
                         std::ranges::all_of(name, absl::ascii_isxdigit);
    // Another process may be pruning too.
    std::error_code error;
    if (is_ours && last_write_time(entry / "lock", error) <= cutoff && !error) {
      remove_all(entry, error);
    }
  }
}

}  // namespace

BuiltExtension build_extension(const BuildOptions& options) try {
  const fs::path cache = absolute(options.cache.empty() ? default_build_cache() : options.cache);
  create_directories(cache);
  const SourceTree tree(options.folder, cache);
  BuiltExtension extension = {.server = PgConfig::ask(options.pg_config)};
  const InstrumentingCompiler compiler(options.compiler, options.flags, extension.server);

  const size_t hash = std::hash<std::string>()(tree.folder().string() + tree.fingerprint() +
                                               compiler.fingerprint());
  extension.digest = absl::StrCat(absl::Hex(hash, absl::kZeroPad16));
  const fs::path entry = canonical(cache) / extension.digest;
  extension.sources = entry / "sources" / tree.folder().filename();
  try {
    build_entry(tree, compiler, entry, extension);
  } catch (const InputError& failure) {
    throw InputError(options.folder.string(), 0, failure.what());
  }
  if (!extension.was_cached) prune_beside(entry);
  return extension;
} catch (const fs::filesystem_error& failure) {
  throw InputError(failure.path1().string(), 0, failure.code().message());
}

}  // namespace waitlab::sim::live
