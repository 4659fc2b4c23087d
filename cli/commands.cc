#include "cli/command.h"

namespace waitlab::cli {

std::vector<std::unique_ptr<Command>> make_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(make_run_command());
  commands.push_back(make_replay_command());
  commands.push_back(make_attribute_command());
  commands.push_back(make_explore_command());
  commands.push_back(make_shrink_command());
  commands.push_back(make_hunt_command());
  commands.push_back(make_explain_command());
  commands.push_back(make_conform_command());
  return commands;
}

}  // namespace waitlab::cli
