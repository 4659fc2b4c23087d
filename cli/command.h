// A command is one file, with a function that declares its flags and returns what runs it.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/files.h"
#include "cli/outputs.h"
#include "hooks/trace/input_error.h"
#include "sim/scenario/faults.h"

namespace waitlab::cli {

enum class ExitStatus : int { kSuccess = 0, kCheckFailed = 1, kBadInput = 2, kIncomplete = 3 };

// As main() got it, for a command that has to start again.
inline char** command_line = nullptr;

// Called once the flags are parsed. Throws InputError for bad input.
using Action = std::function<ExitStatus()>;

Action run_command(CLI::App& app);
Action replay_command(CLI::App& app);
Action attribute_command(CLI::App& app);
Action explore_command(CLI::App& app);
Action prove_command(CLI::App& app);
Action shrink_command(CLI::App& app);
Action mutate_command(CLI::App& app);
Action hunt_command(CLI::App& app);
Action explain_command(CLI::App& app);
Action record_command(CLI::App& app);
Action conform_command(CLI::App& app);
Action import_command(CLI::App& app);
Action export_command(CLI::App& app);

// For Option::transform(). Unlike CLI11's own, they suggest a word, and refuse "-1" and octal.
CLI::Validator one_of(const std::vector<std::string>& choices);
CLI::Validator whole_number(uint64_t min, uint64_t max);

// The enumerator at the place of `name` in `names`.
template <typename Enum>
Enum named(const std::vector<std::string>& names, const std::string& name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

// Flags that several commands have.
void add_traces(CLI::App& app, std::vector<std::string>& paths);
void add_format(CLI::App& app, std::string& format, bool has_csv = false);
void add_pictures(CLI::App& app, std::string& html_path, std::string& perfetto_path);

inline const std::vector<std::string> kFocusNames(sim::kFocusNames.begin(), sim::kFocusNames.end());

}  // namespace waitlab::cli
