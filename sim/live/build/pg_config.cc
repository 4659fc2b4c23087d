#include "sim/live/build/pg_config.h"

#include <absl/strings/str_split.h>

#include <vector>

#include "hooks/trace/input_error.h"
#include "sim/live/build/source_tree.h"
#include "sim/support/child.h"

namespace waitlab::sim::live {
namespace {

constexpr uint32_t kOldestMajor = 15;
constexpr uint32_t kNewestMajor = 18;

std::string packaged_pg_config() {
  for (uint32_t major = kNewestMajor; major >= kOldestMajor; --major) {
    const std::string number = std::to_string(major);
    const std::filesystem::path programs = "/usr/lib/postgresql/" + number + "/bin";
    if (exists(programs / "postgres") &&
        std::filesystem::exists("/usr/include/postgresql/" + number + "/server/postgres.h")) {
      return programs / "pg_config";
    }
  }
  return "pg_config";
}

}  // namespace

PgConfig PgConfig::ask(const std::string& program) {
  const std::string asked = program.empty() ? packaged_pg_config() : program;
  // pg_config stops at --version, so that is a question of its own.
  const std::string banner = run_child({{asked, "--version"}});
  constexpr std::string_view kPrefix = "PostgreSQL ";
  if (!banner.starts_with(kPrefix)) throw InputError(asked + " is not a pg_config");
  std::vector<std::string> folders = absl::StrSplit(
      run_child({{asked, "--bindir", "--includedir-server", "--pkglibdir", "--sharedir"}}), '\n');
  folders.resize(4);

  PgConfig server = {.programs = folders[0],
                     .headers = folders[1],
                     .libraries = folders[2],
                     .shared_files = folders[3]};
  server.program = server.programs / "pg_config";
  server.version = banner.substr(kPrefix.size(), banner.find(' ', kPrefix.size()) - kPrefix.size());
  server.major = static_cast<uint32_t>(std::strtoul(server.version.c_str(), nullptr, 10));
  const std::filesystem::path waits = server.headers / "utils/wait_event.h";
  server.has_wait_hooks =
      exists(waits) && contents_of(waits).find("wait_event_begin_hook") != std::string::npos;

  if (server.major < kOldestMajor || (server.major > kNewestMajor && !server.has_wait_hooks)) {
    throw InputError(asked + " is of PostgreSQL " + server.version +
                     "; extensions run on 15 to 18, or on a later server that has the wait hooks");
  }
  if (!exists(server.programs / "postgres")) {
    throw InputError("there is no server in " + server.programs.string());
  }
  if (!exists(server.headers / "postgres.h")) {
    throw InputError("the server's headers are not in " + server.headers.string() +
                     "; on Debian, install postgresql-server-dev-" + std::to_string(server.major));
  }
  return server;
}

}  // namespace waitlab::sim::live
