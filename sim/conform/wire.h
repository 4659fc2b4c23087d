// A client of PostgreSQL's protocol that decides for itself what goes into each write, which libpq
// does not allow. Failures are InputErrors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace waitlab::sim {

class WireMessage {
 public:
  // Type 0 is the start-up message, which has none.
  explicit WireMessage(char type) : type_(type) {}

  WireMessage& bytes(std::string_view value);
  WireMessage& text(std::string_view value) { return bytes(value).bytes(std::string(1, '\0')); }
  WireMessage& int16(uint32_t value);
  WireMessage& int32(uint32_t value) { return int16(value >> 16).int16(value); }
  [[nodiscard]] std::string encoded() const;

 private:
  char type_;
  std::string body_;
};

struct WireReply {
  char type;
  std::string body;

  // Of an ErrorResponse: 'C' is the SQLSTATE and 'M' the message.
  [[nodiscard]] std::string field(char code) const;
};

class Connection {
 public:
  // Returns once the server is ready for a query. `options` is as in PGOPTIONS.
  Connection(const std::string& socket_path, const std::string& options);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { hang_up(); }

  [[nodiscard]] int32_t backend_pid() const { return backend_pid_; }
  [[nodiscard]] bool is_open() const { return fd_ >= 0; }
  // Whether the server has taken everything that was written.
  [[nodiscard]] bool is_drained() const;

  void write(std::string_view bytes);
  // Adds to `replies` what has arrived, waiting at most this long for the first byte.
  void receive(int64_t timeout_ns);
  // Returns the first column of each row, or the output of a COPY, as one string.
  std::string query(const std::string& sql);
  // Tells the server that nothing more will come, and receives until it closes the connection.
  void finish();

  std::vector<WireReply> replies;

 private:
  std::vector<WireReply> await_ready();
  void hang_up();

  int fd_ = -1;
  int32_t backend_pid_ = 0;
  std::string unparsed_;
};

}  // namespace waitlab::sim
