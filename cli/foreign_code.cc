#include "cli/foreign_code.h"

#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "cli/command.h"
#include "sim/search/own_properties.h"
#include "sim/search/worker.h"
#include "sim/subject/loader.h"
#include "sim/support/child.h"

namespace waitlab::cli {
namespace {

// A sanitizer's library has to be there before the program starts.
void preload_sanitizers(const std::string& path) {
  constexpr const char* kDone = "WAITLAB_SANITIZERS_ARE_LOADED";
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  std::string libraries;
  for (const auto& [symbol, library] :
       {std::pair("__asan_init", "libasan.so"), {"__ubsan_handle_", "libubsan.so"}}) {
    if (contents.view().find(symbol) == std::string_view::npos || std::getenv(kDone) != nullptr)
      continue;
    libraries.append(sim::run_child({{"gcc", std::string("-print-file-name=") + library}}))
        .append(" ");
  }
  if (libraries.empty()) return;
  setenv(kDone, "1", /*replace=*/1);
  setenv("LD_PRELOAD", libraries.c_str(), /*replace=*/1);
  // A finding must end the run by a signal, so that it is a crash with steps and a stack.
  setenv("ASAN_OPTIONS", "abort_on_error=1:detect_leaks=0", /*replace=*/0);
  setenv("UBSAN_OPTIONS", "abort_on_error=1:halt_on_error=1", /*replace=*/0);
  execv(std::filesystem::read_symlink("/proc/self/exe").c_str(), command_line);
  sim::throw_system_error("cannot start again with the sanitizers");
}

void try_loading(const std::string& path, const std::function<void()>& load) {
  const sim::Worker::Result result = sim::isolate([&] { return load(), sim::Parcel(); });
  if (const auto* death = std::get_if<sim::Violation>(&result)) {
    throw InputError(
        path, 0,
        "while it was being loaded, " + absl::StrReplaceAll(death->detail, {{"the run", "it"}}));
  }
}

}  // namespace

waitlab_subject load_foreign_subject(const std::string& path) {
  preload_sanitizers(path);
  try_loading(path, [&] { sim::load_subject(path); });
  return sim::load_subject(path);
}

void load_foreign_properties(const std::string& path) {
  try_loading(path, [&] { sim::load_properties(path); });
  sim::load_properties(path);
}

void go_under_debugger() {
  constexpr const char* kInside = "WAITLAB_IS_UNDER_GDB";
  if (std::getenv(kInside) != nullptr) return;
  sim::ChildOptions gdb = {
      {"gdb", "-quiet", "-ex", "run", "--args", std::filesystem::read_symlink("/proc/self/exe")}};
  for (char** word = command_line + 1; *word != nullptr; ++word) gdb.arguments.emplace_back(*word);
  setenv(kInside, "1", /*replace=*/1);
  sim::run_on_terminal(gdb);
  std::exit(static_cast<int>(ExitStatus::kIncomplete));  // The verdict was the user's to see.
}

}  // namespace waitlab::cli
