#include "sim/live/build/compiler.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>
#include <thread>

#include "hooks/trace/input_error.h"
#include "sim/live/build/source_tree.h"
#include "sim/support/child.h"

namespace waitlab::sim::live {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

struct OverlayFile {
  const char* name;
  const char* text;
};
constexpr OverlayFile kOverlay[] = {
#include "overlay.inc"
};

void append_words(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words instrumentation_flags(bool is_clang) {
  Words flags = {"-fsanitize=thread",
                 "-fno-builtin",
                 "-U_FORTIFY_SOURCE",
                 "-DUSE_ASSERT_CHECKING",
                 "-fplt",
                 "-fPIC",
                 "-fno-lto",
                 "-fno-omit-frame-pointer",
                 "-g",
                 "-MD",
                 "-w"};
  if (is_clang) {
    // Without no-prune, a block that others imply gets no callback, and would count as unreached.
    append_words(flags, {"-fsanitize-coverage=bb,trace-pc,no-prune", "-gdwarf-4", "-gdwarf-aranges",
                         "-mllvm", "-tsan-distinguish-volatile=1", "-mllvm",
                         "-tsan-instrument-read-before-write=1"});
  } else {
    append_words(flags, {"-fsanitize-coverage=trace-pc", "--param=tsan-distinguish-volatile=1"});
  }
  return flags;
}

// The form in which a compiler reads @FILE.
std::string response_file(const Words& words) {
  std::string text;
  for (const std::string& word : words) {
    absl::StrAppend(&text, "\"", absl::StrReplaceAll(word, {{"\\", "\\\\"}, {"\"", "\\\""}}),
                    "\"\n");
  }
  return text;
}

// A contrib Makefile counts, since it has a branch for USE_PGXS.
bool has_pgxs_makefile(const fs::path& sources) {
  for (const char* name : {"GNUmakefile", "makefile", "Makefile"}) {
    if (!exists(sources / name)) continue;
    const std::string text = absl::AsciiStrToLower(contents_of(sources / name));
    return absl::StrContains(text, "pgxs") || absl::StrContains(text, "pg_config");
  }
  return false;
}

// What a Makefile would say for a folder without one: its C files, or else those under src/.
std::string plain_makefile(const fs::path& sources, const std::string& library_name) {
  Words objects;
  for (const fs::path& file : files_under(sources, ".c")) {
    if (file.parent_path() == sources) objects.push_back(file.stem().string() + ".o");
  }
  if (objects.empty() && is_directory(sources / "src")) {
    for (fs::path file : files_under(sources / "src", ".c")) {
      objects.push_back(file.replace_extension(".o").lexically_relative(sources));
    }
  }
  if (objects.empty()) throw InputError("it has neither a PGXS Makefile nor a C file");
  for (const std::string& name : objects) {
    if (name.find_first_of(" \t\n$#%:;=\\'\"`&|<>()*?[]") != std::string::npos) {
      throw InputError("make cannot take a file name such as " + in_quotes(name));
    }
  }
  return absl::StrCat(
      "MODULE_big = ", library_name, "\nOBJS = ", absl::StrJoin(objects, " "),
      "\nPG_CPPFLAGS = -Iinclude -Isrc\nPGXS := $(shell $(PG_CONFIG) --pgxs)\ninclude $(PGXS)\n");
}

bool is_from_the_runtime(absl::string_view symbol) {
  return absl::StartsWith(symbol, "__tsan_") || absl::StartsWith(symbol, "waitlab_live_") ||
         symbol == "__sanitizer_cov_trace_pc" || symbol == "wait_event_begin_hook" ||
         symbol == "wait_event_end_hook" || symbol == "wait_event_hook_depth";
}

}  // namespace

InstrumentingCompiler::InstrumentingCompiler(const std::string& program, const Words& flags,
                                             PgConfig server)
    : program_(program), server_(std::move(server)) {
  const char* from_environment = std::getenv("CC");
  if (program_.empty() && from_environment != nullptr) program_ = from_environment;
  if (program_.empty()) program_ = "cc";
  if (absl::StrContains(program_, '/')) program_ = fs::absolute(program_);
  banner_ = run_child({{program_, "--version"}});
  is_clang_ = absl::StrContains(banner_, "clang");
  if (!is_clang_ && !absl::StrContains(banner_, "Free Software Foundation")) {
    throw InputError("the compiler " + in_quotes(program_) + " is neither gcc nor clang");
  }
  compile_flags_ = instrumentation_flags(is_clang_);
  if (server_.has_wait_hooks) compile_flags_.emplace_back("-DWAITLAB_LIVE_SERVER_HAS_WAIT_HOOKS");
  append_words(compile_flags_, flags);
  link_flags_ = {"-Wl,-z,relro,-z,now", "-Wl,-z,undefs", "-fno-lto", "-w"};
  append_words(link_flags_, flags);
}

std::string InstrumentingCompiler::fingerprint() const {
  std::string text = absl::StrCat(banner_, "\n", server_.program.string(), " ", server_.version,
                                  "\n", response_file(compile_flags_), response_file(link_flags_));
  for (const OverlayFile& file : kOverlay) text += file.text;
  return text;
}

void InstrumentingCompiler::build(const fs::path& sources, const fs::path& original,
                                  const fs::path& overlay, const std::string& library_name) const {
  for (const OverlayFile& file : kOverlay) write_contents(overlay / file.name, file.text);
  permissions(overlay / "waitlab-cc.sh", fs::perms::owner_exec, fs::perm_options::add);
  write_contents(overlay / "compile.flags", response_file(compile_flags_));
  write_contents(overlay / "link.flags", response_file(link_flags_));

  const char* path = std::getenv("PATH");
  // We may ourselves be running under the extension's make, whose settings must not reach this one.
  Words command = {"env", "--unset=MAKEFLAGS", "--unset=MAKELEVEL", "--unset=VPATH", "LC_ALL=C"};
  append_words(command, {absl::StrCat("PATH=", overlay.string(), ":", server_.programs.string(),
                                      ":", path != nullptr ? path : "/usr/bin:/bin"),
                         "WAITLAB_FOLDER=" + original.string(), "WAITLAB_CC=" + program_,
                         is_clang_ ? "WAITLAB_CXX=clang++" : "WAITLAB_CXX=g++"});
  append_words(command, {"make", "--silent", "--output-sync",
                         absl::StrCat("--jobs=", std::max(1U, std::thread::hardware_concurrency())),
                         "USE_PGXS=1", "PG_CONFIG=" + server_.program.string(), "CC=waitlab-cc.sh",
                         "CXX=waitlab-cc.sh --c++", "with_llvm=no", "autodepend=no"});
  if (!has_pgxs_makefile(sources)) {
    write_contents(sources / "waitlab.mk", plain_makefile(sources, library_name));
    command.emplace_back("--file=waitlab.mk");
  }
  command.emplace_back("all");
  try {
    run_child({.arguments = command, .folder = sources});
  } catch (const InputError& failure) {
    const absl::string_view output = absl::StripPrefix(failure.what(), "env failed: ");
    throw InputError(absl::StrCat("the build failed:\n", output));
  }
}

void InstrumentingCompiler::check_library(const fs::path& library) const {
  // As ldd -r does: the loader binds every symbol and says which it cannot, and runs nothing.
  const std::string report = run_child(
      {.arguments = {"env", "LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=1", "LD_BIND_NOW=1",
                     "LD_PRELOAD=./" + library.filename().string(), server_.programs / "postgres"},
       .folder = library.parent_path()});
  std::set<std::string> missing;
  bool is_instrumented = false;
  for (absl::string_view line : absl::StrSplit(report, '\n')) {
    if (absl::ConsumeSuffix(&line, " => not found")) {
      missing.emplace(absl::StripAsciiWhitespace(line));
    } else if (absl::ConsumePrefix(&line, "undefined symbol: ")) {
      const absl::string_view symbol = line.substr(0, line.find_first_of("\t,"));
      is_instrumented |= symbol == "__tsan_init";
      if (!is_from_the_runtime(symbol)) missing.emplace(symbol);
    }
  }
  if (!missing.empty()) {
    throw InputError(absl::StrCat("undefined symbols, which PostgreSQL ", server_.version,
                                  " does not have: ", absl::StrJoin(missing, ", ")));
  }
  if (!is_instrumented) {
    throw InputError(library.filename().string() +
                     " is not instrumented; its Makefile must compile with $(CC) -c");
  }
}

}  // namespace waitlab::sim::live
