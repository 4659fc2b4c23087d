#include "sim/conform/installation.h"

#include <absl/strings/str_cat.h>

#include <fstream>

#include "hooks/trace/input_error.h"
#include "sim/scenario/profiles.h"
#include "sim/support/child.h"

namespace waitlab::sim {
namespace {

std::string default_pg_config() {
  for (auto it = kProfiles.rbegin(); it != kProfiles.rend(); ++it) {
    const std::filesystem::path programs =
        absl::StrCat("/usr/lib/postgresql/", it->version, "/bin");
    if (exists(programs / "postgres") && exists(programs / "pg_config")) {
      return programs / "pg_config";
    }
  }
  return "pg_config";
}

}  // namespace

std::filesystem::path module_folder() {
  const std::filesystem::path lib =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../lib";
  // Once installed, lib/postgresql may be the server's own folder.
  return exists(lib / "waitlab") ? lib / "waitlab" : lib / "postgresql";
}

Installation Installation::find(const std::string& pg_config) {
  const std::string program = pg_config.empty() ? default_pg_config() : pg_config;
  const auto ask = [&](const char* option) { return run_child({{program, option}}); };
  const std::string banner = ask("--version");
  constexpr std::string_view kPrefix = "PostgreSQL ";
  if (!banner.starts_with(kPrefix)) throw InputError(program + " is not a pg_config");

  Installation found = {.programs = ask("--bindir"), .headers = ask("--includedir-server")};
  found.version = banner.substr(kPrefix.size(), banner.find(' ', kPrefix.size()) - kPrefix.size());
  found.major = static_cast<uint32_t>(std::strtoul(found.version.c_str(), nullptr, 10));
  if (profile_of(found.major) == nullptr) {
    throw InputError(absl::StrCat("the model is of PostgreSQL ", kProfiles.front().version, " to ",
                                  kProfiles.back().version, ", but ", program, " is of ",
                                  found.version));
  }
  if (!exists(found.programs / "postgres")) {
    throw InputError("there is no server in " + found.programs.string());
  }
  return found;
}

void Installation::provide_module(const std::string& name,
                                  const std::filesystem::path& folder) const {
  const std::filesystem::path target = folder / (name + ".so");
  const std::filesystem::path built = module_folder() / std::to_string(major) / target.filename();
  if (exists(built)) {
    copy_file(built, target);
  } else {
    if (!exists(headers / "postgres.h")) {
      throw InputError("the server's headers are not in " + headers.string());
    }
    const std::filesystem::path recipe = module_folder() / (name + ".args");
    std::ifstream lines(recipe);
    ChildOptions compiler;
    for (std::string line; std::getline(lines, line);) compiler.arguments.push_back(line);
    if (compiler.arguments.empty()) throw InputError("cannot read " + recipe.string());
    compiler.arguments.insert(compiler.arguments.end(), {"-isystem", headers, "-o", target});
    run_child(compiler);
  }
  // The server may run as another user, whatever our umask.
  permissions(target, std::filesystem::perms::others_read, std::filesystem::perm_options::add);
}

}  // namespace waitlab::sim
