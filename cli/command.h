// What a subcommand declares about itself. Only main.cc sees the option parser, which is slow to
// compile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace waitlab::cli {

enum class ExitStatus : int { kSuccess = 0, kCheckFailed = 1, kBadInput = 2 };

// Each call binds an option to a variable, whose current value is the default. A name without
// leading dashes is positional.
class Options {
 public:
  virtual ~Options() = default;
  virtual void flag(const char* name, bool& value, const char* help) = 0;
  virtual void text(const char* name, const char* placeholder, std::string& value,
                    const char* help) = 0;
  virtual void texts(const char* name, const char* placeholder, std::vector<std::string>& values,
                     const char* help) = 0;
  virtual void choice(const char* name, std::vector<std::string> choices, std::string& value,
                      const char* help) = 0;
  virtual void number(const char* name, uint64_t min, uint64_t max, uint64_t& value,
                      const char* help) = 0;
  // Makes an option that was already declared mandatory.
  virtual void require(const char* name) = 0;
};

class Command {
 public:
  struct Help {
    const char* name;
    const char* summary;
    const char* examples;
  };

  virtual ~Command() = default;
  [[nodiscard]] virtual Help help() const = 0;
  virtual void declare(Options& options) = 0;
  // Throws InputError for bad input.
  virtual ExitStatus run() = 0;
};

// Every command, in the order of --help.
std::vector<std::unique_ptr<Command>> make_commands();

std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_replay_command();
std::unique_ptr<Command> make_attribute_command();
std::unique_ptr<Command> make_explore_command();
std::unique_ptr<Command> make_shrink_command();
std::unique_ptr<Command> make_hunt_command();
std::unique_ptr<Command> make_conform_command();
std::unique_ptr<Command> make_explain_command();

}  // namespace waitlab::cli
