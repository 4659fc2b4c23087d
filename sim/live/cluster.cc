#include "sim/live/cluster.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <fstream>

#include "hooks/trace/input_error.h"
#include "sim/live/runtime/channel.h"

namespace waitlab::sim::live {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRuntimeFile = "waitlab_runtime.so";

// A small server is quick to reset, and a quiet one leaves the steps to the scenario.
constexpr const char* kUsualSettings = R"(
max_connections = 12
superuser_reserved_connections = 0
max_worker_processes = 8
max_wal_senders = 0
max_replication_slots = 0
max_logical_replication_workers = 0
autovacuum = off
autovacuum_max_workers = 1
shared_buffers = 4MB
wal_buffers = 256kB
wal_level = minimal
wal_writer_delay = 10s
bgwriter_delay = 10s
checkpoint_timeout = 1d
jit = off
update_process_title = off
log_min_error_statement = panic
log_checkpoints = off
)";

// The runtime depends on these, so they come last.
constexpr const char* kRequiredSettings = R"(
listen_addresses = ''
unix_socket_directories = '.'
shared_memory_type = mmap
dynamic_shared_memory_type = posix
huge_pages = off
max_files_per_process = 200
logging_collector = off
log_destination = stderr
log_line_prefix = ''
lc_messages = C
)";

// `make` writes the file. Several processes may do this at once.
template <typename Make>
void install_file(const fs::path& target, Make make) try {
  const fs::path partial = absl::StrCat(target.string(), ".", getpid());
  make(partial);
  // The server may run as another user, whatever our umask.
  permissions(partial, static_cast<fs::perms>(0755));
  rename(partial, target);
} catch (const fs::filesystem_error& error) {
  throw InputError(error.path1().string(), 0, error.code().message());
}

void compile_module(const std::string& name, const PgConfig& server, const fs::path& target) {
  const fs::path recipe = module_folder() / (name + ".args");
  std::ifstream lines(recipe);
  ChildOptions compiler;
  for (std::string line; std::getline(lines, line);) compiler.arguments.push_back(line);
  if (compiler.arguments.empty()) throw InputError("cannot read " + recipe.string());
  compiler.arguments.insert(compiler.arguments.end(), {"-isystem", server.headers, "-o", target});
  run_child(compiler);
}

// Of one length for any pid, since the length of the data folder's path shows in some runs'
// digests.
std::string own_folder() { return absl::StrCat(absl::Dec(getpid(), absl::kZeroPad7)); }

}  // namespace

ServerSetting ServerSetting::parse(std::string_view text) {
  const std::string name(text.substr(0, text.find('=')));
  const auto is_in_name = [](char it) { return absl::ascii_isalnum(it) || it == '_' || it == '.'; };
  if (name.empty() || name.size() == text.size() || !std::ranges::all_of(name, is_in_name)) {
    throw InputError("a server setting is written NAME=VALUE, not '" + std::string(text) + "'");
  }
  return {name, std::string(text.substr(name.size() + 1))};
}

fs::path module_folder() {
  const fs::path program =
      waitlab_program.empty() ? fs::read_symlink("/proc/self/exe") : waitlab_program;
  // A test program lies deeper in the build than the command does.
  for (fs::path above = program.parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    for (const char* folder : {"lib/waitlab", "lib/postgresql"}) {
      if (exists(above / folder / kRuntimeFile)) return above / folder;
    }
  }
  throw InputError(
      absl::StrCat("cannot find lib/waitlab/", kRuntimeFile, " above ", program.string()));
}

Cluster::Cluster(const BuiltExtension& extension)
    : server_(extension.server), program_(install_privately(extension, folder_.path())) {
  install_file(folder_.path() / kRuntimeFile,
               [](const fs::path& to) { copy_file(module_folder() / kRuntimeFile, to); });
  run_child(command({server_.programs / "initdb", "--no-sync", "--no-locale", "--encoding=UTF8",
                     "--auth=trust", "--username=postgres", "--wal-segsize=1", "new"}));
}

ChildOptions Cluster::command(std::vector<std::string> arguments) const {
  return {.arguments = std::move(arguments),
          .folder = folder_.users_folder(),
          .user = folder_.user(),
          .variables = {"TZ=UTC", "LC_ALL=C"},
          // timeout(1) signals our whole group, and the server's death would look like a crash.
          .has_own_group = true};
}

void Cluster::provide_module(const std::string& name) const {
  const fs::path target =
      folder_.path() / "installation" / server_.libraries.relative_path() / (name + ".so");
  // A link leads to one that happens to be installed for real, which may be of another version.
  if (is_regular_file(symlink_status(target))) return;
  const fs::path built = module_folder() / std::to_string(server_.major) / target.filename();
  install_file(target, [&](const fs::path& to) {
    exists(built) ? void(copy_file(built, to)) : compile_module(name, server_, to);
  });
}

void Cluster::renew(const std::vector<ServerSetting>& settings) const {
  std::string text = kUsualSettings;
  if (server_.major >= 18) text += "io_method = sync\nautovacuum_worker_slots = 1\n";
  for (const ServerSetting& it : settings) {
    absl::StrAppend(&text, it.name, " = '",
                    absl::StrReplaceAll(it.value, {{"'", "''"}, {"\\", "\\\\"}, {"\n", "\\n"}}),
                    "'\n");
  }
  // The server's user does it, since that may have left anything here.
  constexpr const char* kScript = R"(
    rm -rf "$0" && mkdir "$0" && cp -R new "$0/data" && chmod 700 "$0/data" &&
    printf %s "$1" >>"$0/data/postgresql.conf")";
  run_child(command({"sh", "-c", kScript, own_folder(), text + kRequiredSettings}));
}

pid_t Cluster::start_server(int channel_fd, int output_fd) const {
  ChildOptions server = command({program_, "-D", own_folder() + "/data"});
  // The loader would split an absolute path at any space or colon in it.
  server.variables.push_back(absl::StrCat("LD_PRELOAD=../", kRuntimeFile));
  server.variables.push_back(absl::StrCat(kChannelVariable, "=", channel_fd));
  // Otherwise each run would resolve again what the snapshot had not yet called.
  server.variables.emplace_back("LD_BIND_NOW=1");
  return start_child(server, output_fd);
}

}  // namespace waitlab::sim::live
