// Parses the command line, runs one command, and turns its failures into an exit status.
#include <absl/strings/str_replace.h>
#include <sys/resource.h>

#include <cstring>

#include "cli/command.h"
#include "cli/outputs.h"
#include "sim/support/out_of_memory.h"

namespace waitlab::cli {
namespace {

// In the order of --help.
constexpr std::pair<const char*, Action (*)(CLI::App&)> kCommands[] = {
    {"run", run_command},         {"replay", replay_command}, {"attribute", attribute_command},
    {"explore", explore_command}, {"prove", prove_command},   {"shrink", shrink_command},
    {"hunt", hunt_command},       {"record", record_command}, {"explain", explain_command},
    {"conform", conform_command}, {"mutate", mutate_command}, {"import", import_command},
    {"export", export_command}};

// "--top N  Help (default: 30)", for CLI11's "--top UINT:N=30  Help". Bash completion reads this.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_positional()) {
      return std::string(option->get_expected_max() > 1 ? " ..." : "") +
             (option->get_required() ? " (required)" : "");
    }
    const std::string type = option->get_type_name();
    return option->get_expected_max() == 0 ? "" : " " + type.substr(type.find(':') + 1);
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    const std::string value = option->get_positional() ? "" : option->get_default_str();
    return option->get_description() + (value.empty() ? "" : " (default: " + value + ")");
  }
};

// The parser's own message for these lists the leftover words and suggests nothing.
void refuse_unknown_words(const CLI::App& parser, const CLI::App& innermost) {
  for (const std::string& word : parser.remaining(true)) {
    if (word == "--") continue;
    if (word.size() > 1 && word[0] == '-') {
      std::vector<std::string> known;
      for (const CLI::Option* option : innermost.get_options()) known.push_back(option->get_name());
      const std::string name = word.substr(0, word.find('='));
      if (std::ranges::find(known, name) != known.end()) {
        throw InputError(name + " belongs after the command's name");
      }
      throw InputError("unknown option " + in_quotes(name) +
                       suggestion(name, std::vector<std::string_view>(known.begin(), known.end())));
    }
    if (&innermost != &parser) throw InputError("unexpected argument " + in_quotes(word));
    std::vector<std::string_view> known;
    for (const auto& command : kCommands) known.emplace_back(command.first);
    const std::string hint = suggestion(word, known);
    throw InputError("unknown command " + in_quotes(word) +
                     (hint.empty() ? "; waitlab --help lists the commands" : hint));
  }
}

ExitStatus parse_and_run(int argc, char** argv) {
  CLI::App parser(WAITLAB_DESCRIPTION ".", "waitlab");
  parser.set_help_flag("-h,--help", "Show this help");
  parser.set_version_flag("--version", "waitlab " WAITLAB_VERSION, "Show the version");
  parser.require_subcommand(0, 1)->option_defaults()->always_capture_default();
  parser.formatter(std::make_shared<HelpFormatter>());
  parser.get_formatter()->label("SUBCOMMAND", "COMMAND");
  parser.get_formatter()->label("Positionals", "Arguments");
  parser.footer(
      "waitlab COMMAND --help shows a command's options and examples.\n"
      "Exit status: 0 success, 1 a check or an expectation failed, 2 bad usage or input, 3 no "
      "answer.");
  std::map<std::string, Action> actions;
  // Declaring them all would be a quarter of the program's start-up.
  const std::string_view first_word = argc > 1 ? argv[1] : "";
  const auto is_named = [&](const auto& command) { return command.first == first_word; };
  const bool is_one_named = std::ranges::any_of(kCommands, is_named);
  for (const auto& [name, declare] : kCommands) {
    if (is_one_named && name != first_word) continue;
    CLI::App& app = *parser.add_subcommand(name)->group("Commands");
    actions[name] = declare(app);
    app.footer(absl::StrReplaceAll("Examples:\n" + app.get_footer(), {{"\n", "\n  "}}));
  }

  try {
    parser.parse(argc, argv);
  } catch (const CLI::Success& request) {
    parser.exit(request);
    return ExitStatus::kSuccess;
  } catch (const CLI::ValidationError& error) {
    std::string message = error.what();  // "--top: takes ...".
    throw InputError(message.erase(message.find(':'), 1));
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = parser.get_subcommands();
    refuse_unknown_words(parser, chosen.empty() ? parser : *chosen.front());
    throw InputError(absl::StrReplaceAll(error.what(), {{"TEXT:", ""}, {"UINT:", ""}}) +
                     "; see waitlab " + (chosen.empty() ? "" : chosen.front()->get_name() + " ") +
                     "--help");
  }
  for (const CLI::App* chosen : parser.get_subcommands()) return actions[chosen->get_name()]();
  std::cerr << parser.help();
  return ExitStatus::kBadInput;
}

// Allocates nothing.
[[noreturn]] void report_lack_of_memory() {
  remove_unfinished_output();
  std::cerr << "waitlab: out of memory";
  for (const auto& [resource, flag] : {std::pair(RLIMIT_AS, "-v"), std::pair(RLIMIT_DATA, "-d")}) {
    rlimit limit = {};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    std::cerr << "; this needs more than the " << limit.rlim_cur / 1024 << " KiB that ulimit "
              << flag << " allows";
  }
  std::cerr << '\n';
  std::_Exit(static_cast<int>(ExitStatus::kBadInput));
}

}  // namespace
}  // namespace waitlab::cli

int main(int argc, char** argv) {
  using waitlab::cli::ExitStatus;
  waitlab::sim::on_uncaught_lack_of_memory(waitlab::cli::report_lack_of_memory);
  try {
    waitlab::cli::command_line = argv;
    const ExitStatus status = waitlab::cli::parse_and_run(argc, argv);
    if (std::cout.flush() && std::ferror(stdout) == 0) return static_cast<int>(status);
    std::cerr << "waitlab: cannot write to standard output: " << std::strerror(errno) << '\n';
  } catch (const waitlab::InputError& error) {
    std::cerr << "waitlab: " << error.what() << '\n';
  } catch (const std::bad_alloc&) {
    waitlab::cli::report_lack_of_memory();
  } catch (const std::exception& error) {
    std::cerr << "waitlab: internal error: " << error.what() << '\n';
    return static_cast<int>(ExitStatus::kCheckFailed);
  }
  return static_cast<int>(ExitStatus::kBadInput);
}
