// Parses the command line, runs one command, and turns its failures into an exit status.
#include <CLI/CLI.hpp>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <iostream>

#include "cli/command.h"
#include "hooks/trace/input_error.h"

namespace waitlab::cli {
namespace {

std::string suggest_among(std::string_view word, const std::vector<std::string>& choices) {
  return suggestion(word, std::vector<std::string_view>(choices.begin(), choices.end()));
}

class ParserOptions final : public Options {
 public:
  explicit ParserOptions(CLI::App& parser) : parser_(parser) {}

  void flag(const char* name, bool& value, const char* help) override {
    parser_.add_flag_callback(
        name, [&value] { value = true; }, help);
  }

  void text(const char* name, const char* placeholder, std::string& value,
            const char* help) override {
    add(name, placeholder, value, help, [&value](const std::string& given) { value = given; });
  }

  void texts(const char* name, const char* placeholder, std::vector<std::string>& values,
             const char* help) override {
    const auto store = [&values](const CLI::results_t& given) {
      values = given;
      return true;
    };
    CLI::Option* option = parser_.add_option(name, store, help)->type_name(placeholder)->take_all();
    // A named option takes one value each time, so that it cannot swallow a positional one.
    if (option->get_positional()) option->expected(1, -1)->allow_extra_args();
  }

  void choice(const char* name, std::vector<std::string> choices, std::string& value,
              const char* help) override {
    const std::string listed = CLI::detail::join(choices, "|");
    add(name, listed, value, help, [=, &value](const std::string& given) {
      value = lower_case(given);
      if (std::ranges::find(choices, value) != choices.end()) return;
      throw InputError(std::string(name) + " takes " + listed + ", not " + in_quotes(given) +
                       suggest_among(given, choices));
    });
  }

  void number(const char* name, uint64_t min, uint64_t max, uint64_t& value,
              const char* help) override {
    // A default outside the range stands for "not given", and is not worth showing.
    const std::string shown = value >= min && value <= max ? std::to_string(value) : "";
    add(name, "N", shown, help, [=, &value](const std::string& given) {
      // strtoull would take "-1" and read "010" as octal.
      const char* const end = given.data() + given.size();
      const std::from_chars_result result = std::from_chars(given.data(), end, value);
      if (result.ec == std::errc() && result.ptr == end && value >= min && value <= max) return;
      throw InputError(std::string(name) + " takes a whole number from " + std::to_string(min) +
                       " to " + std::to_string(max) + ", not " + in_quotes(given));
    });
  }

  void require(const char* name) override { parser_.get_option(name)->required(); }

 private:
  void add(const char* name, const std::string& placeholder, const std::string& default_text,
           std::string help, const std::function<void(const std::string&)>& store) {
    if (!default_text.empty()) help += " (default: " + default_text + ")";
    const auto store_one = [store](const CLI::results_t& given) {
      store(given.back());
      return true;
    };
    parser_.add_option(name, store_one, help)->type_name(placeholder);
  }

  CLI::App& parser_;
};

std::string examples_footer(std::string_view examples) {
  if (examples.empty()) return "";
  std::string footer = "Examples:";
  for (const std::string& line : CLI::detail::split(std::string(examples), '\n')) {
    footer.append(line.starts_with(' ') ? "\n" : "\n  ").append(line);
  }
  return footer;
}

// The parser's own message for these lists the leftover words and suggests nothing.
void refuse_unknown_words(const CLI::App& parser) {
  const std::vector<CLI::App*> chosen = parser.get_subcommands();
  const CLI::App& innermost = chosen.empty() ? parser : *chosen.front();
  for (const std::string& word : parser.remaining(true)) {
    if (word == "--") continue;
    std::vector<std::string> known;
    if (word.size() > 1 && word[0] == '-') {
      for (const CLI::Option* option : innermost.get_options()) known.push_back(option->get_name());
      const std::string name = word.substr(0, word.find('='));
      if (std::ranges::find(known, name) != known.end()) {
        throw InputError(name + " belongs after the command's name");
      }
      throw InputError("unknown option " + in_quotes(name) + suggest_among(name, known));
    }
    if (!chosen.empty()) throw InputError("unexpected argument " + in_quotes(word));
    for (const CLI::App* command : parser.get_subcommands({})) known.push_back(command->get_name());
    const std::string hint = suggest_among(word, known);
    throw InputError("unknown command " + in_quotes(word) +
                     (hint.empty() ? "; waitlab --help lists the commands" : hint));
  }
}

ExitStatus parse_and_run(int argc, char** argv) {
  CLI::App parser(WAITLAB_DESCRIPTION ".", "waitlab");
  parser.set_help_flag("-h,--help", "Show this help");
  parser.set_version_flag("--version", "waitlab " WAITLAB_VERSION, "Show the version");
  parser.require_subcommand(0, 1);
  parser.get_formatter()->label("SUBCOMMAND", "COMMAND");
  parser.get_formatter()->label("Positionals", "Arguments");
  parser.get_formatter()->label("REQUIRED", "(required)");
  parser.footer(
      "waitlab COMMAND --help shows a command's options and examples.\n"
      "Exit status: 0 success, 1 a check or an expectation failed, 2 bad usage or input.");

  const std::vector<std::unique_ptr<Command>> commands = make_commands();
  for (const std::unique_ptr<Command>& command : commands) {
    const Command::Help help = command->help();
    CLI::App* subparser = parser.add_subcommand(help.name, help.summary);
    subparser->group("Commands")->footer(examples_footer(help.examples));
    ParserOptions options(*subparser);
    command->declare(options);
  }

  try {
    parser.parse(argc, argv);
  } catch (const CLI::Success& request) {
    parser.exit(request);
    return ExitStatus::kSuccess;
  } catch (const CLI::ParseError& error) {
    refuse_unknown_words(parser);
    const std::vector<CLI::App*> chosen = parser.get_subcommands();
    throw InputError(std::string(error.what()) + "; see waitlab " +
                     (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help");
  }
  for (const std::unique_ptr<Command>& command : commands) {
    if (parser.got_subcommand(command->help().name)) return command->run();
  }
  std::cerr << parser.help();
  return ExitStatus::kBadInput;
}

void finish_output() {
  if (std::cout.flush() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw InputError(std::string("cannot write to standard output: ") + std::strerror(errno));
}

}  // namespace
}  // namespace waitlab::cli

int main(int argc, char** argv) {
  using waitlab::cli::ExitStatus;
  try {
    const ExitStatus status = waitlab::cli::parse_and_run(argc, argv);
    waitlab::cli::finish_output();
    return static_cast<int>(status);
  } catch (const waitlab::InputError& error) {
    std::cerr << "waitlab: " << error.what() << '\n';
  } catch (const std::bad_alloc&) {
    std::cerr << "waitlab: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "waitlab: internal error: " << error.what() << '\n';
    return static_cast<int>(ExitStatus::kCheckFailed);
  }
  return static_cast<int>(ExitStatus::kBadInput);
}
