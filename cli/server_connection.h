// A libpq connection, made as psql makes one. Failures are InputErrors with the server's words.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct pg_conn;

namespace waitlab::cli {

class ServerConnection {
 public:
  // `target` is a database, a connection string or a URI. The environment supplies the rest, and
  // the terminal a password if one is needed.
  explicit ServerConnection(const std::string& target);

  // To the same server as the same user, if that is allowed.
  [[nodiscard]] std::optional<ServerConnection> to_database(const std::string& name) const;

  // Gives the bytes of each row's first value, unless it is null.
  void for_each_value(const std::string& sql, const std::vector<std::string>& parameters,
                      const std::function<void(std::string_view)>& take);
  // The last of them, or "".
  std::string value(const std::string& sql, const std::vector<std::string>& parameters = {});

 private:
  using Handle = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;

  explicit ServerConnection(Handle handle);

  Handle handle_;
};

}  // namespace waitlab::cli
