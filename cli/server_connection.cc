#include "cli/server_connection.h"

#include <absl/strings/ascii.h>
#include <dlfcn.h>
#include <libpq-fe.h>
#include <unistd.h>

#include "hooks/trace/input_error.h"

namespace waitlab::cli {
namespace {

// Only when it is needed: with what it links, libpq takes longer to load than most commands to run.
void* libpq_function(const char* name) {
  static void* const library = dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr)
    throw InputError(std::string("cannot find ") + name + " in libpq.so.5; is libpq installed?");
  return function;
}

#define LIBPQ(function) (reinterpret_cast<decltype(&(function))>(libpq_function(#function)))

using ConnectionOptions = std::vector<std::pair<std::string, std::string>>;

// With `expands`, the first dbname may be a whole connection string. A later option wins.
std::unique_ptr<PGconn, void (*)(PGconn*)> open_connection(const ConnectionOptions& options,
                                                           bool expands) {
  std::vector<const char*> keys = {"fallback_application_name"};
  std::vector<const char*> values = {"waitlab record"};
  for (const auto& [key, value] : options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  keys.push_back(nullptr);
  values.push_back(nullptr);
  return {LIBPQ(PQconnectdbParams)(keys.data(), values.data(), expands ? 1 : 0), LIBPQ(PQfinish)};
}

std::unique_ptr<PGconn, void (*)(PGconn*)> open_as_psql(const std::string& target) {
  auto handle = open_connection({{"dbname", target}}, /*expands=*/true);
  if (LIBPQ(PQconnectionNeedsPassword)(handle.get()) == 0 || isatty(STDIN_FILENO) == 0)
    return handle;
  const char* password = getpass("Password: ");
  return open_connection({{"dbname", target}, {"password", password != nullptr ? password : ""}},
                         /*expands=*/true);
}

[[noreturn]] void fail_as_server_says(const PGconn* connection) {
  throw InputError(
      std::string(absl::StripTrailingAsciiWhitespace(LIBPQ(PQerrorMessage)(connection))));
}

}  // namespace

ServerConnection::ServerConnection(const std::string& target)
    : ServerConnection(open_as_psql(target)) {}

ServerConnection::ServerConnection(Handle handle) : handle_(std::move(handle)) {
  if (LIBPQ(PQstatus)(handle_.get()) != CONNECTION_OK) fail_as_server_says(handle_.get());
  // Nobody's objects may stand in for the catalog's, and no limit meant for others cut a read
  // short.
  value(
      "SELECT pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', false), "
      "pg_catalog.set_config('statement_timeout', '0', false), "
      "pg_catalog.set_config('client_encoding', 'UTF8', false)");
}

std::optional<ServerConnection> ServerConnection::to_database(const std::string& name) const {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> used(
      LIBPQ(PQconninfo)(handle_.get()), LIBPQ(PQconninfoFree));
  ConnectionOptions options;
  for (const PQconninfoOption* it = used.get(); it != nullptr && it->keyword != nullptr; ++it) {
    if (it->val != nullptr) options.emplace_back(it->keyword, it->val);
  }
  // Of several hosts, the one that answered.
  options.insert(options.end(), {{"host", LIBPQ(PQhost)(handle_.get())},
                                 {"port", LIBPQ(PQport)(handle_.get())},
                                 {"connect_timeout", "5"},
                                 {"dbname", name}});
  Handle handle = open_connection(options, /*expands=*/false);
  if (LIBPQ(PQstatus)(handle.get()) != CONNECTION_OK) return std::nullopt;
  return ServerConnection(std::move(handle));
}

void ServerConnection::for_each_value(const std::string& sql,
                                      const std::vector<std::string>& parameters,
                                      const std::function<void(std::string_view)>& take) {
  constexpr int kBinary = 1;
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const std::unique_ptr<PGresult, decltype(&PQclear)> result(
      LIBPQ(PQexecParams)(handle_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                          values.data(), nullptr, nullptr, kBinary),
      LIBPQ(PQclear));
  const ExecStatusType status = LIBPQ(PQresultStatus)(result.get());
  if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) fail_as_server_says(handle_.get());
  for (int row = 0; row < LIBPQ(PQntuples)(result.get()); ++row) {
    if (LIBPQ(PQgetisnull)(result.get(), row, 0) != 0) continue;
    take({LIBPQ(PQgetvalue)(result.get(), row, 0),
          static_cast<size_t>(LIBPQ(PQgetlength)(result.get(), row, 0))});
  }
}

std::string ServerConnection::value(const std::string& sql,
                                    const std::vector<std::string>& parameters) {
  std::string last;
  for_each_value(sql, parameters, [&](std::string_view bytes) { last = bytes; });
  return last;
}

}  // namespace waitlab::cli
