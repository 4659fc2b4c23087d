#include "sim/conform/wire.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "hooks/trace/input_error.h"
#include "sim/support/child.h"

namespace waitlab::sim {
namespace {

constexpr uint32_t kProtocolVersion = 3 << 16;
constexpr size_t kHeaderSize = 5;
constexpr int64_t kSecondNs = 1'000'000'000;

uint32_t read_int32(std::string_view bytes) {
  uint32_t value = 0;
  for (const char byte : bytes.substr(0, 4)) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

}  // namespace

WireMessage& WireMessage::bytes(std::string_view value) {
  body_ += value;
  return *this;
}

WireMessage& WireMessage::int16(uint32_t value) {
  body_ += {static_cast<char>(value >> 8), static_cast<char>(value)};
  return *this;
}

std::string WireMessage::encoded() const {
  WireMessage whole(0);
  if (type_ != 0) whole.bytes({&type_, 1});
  return whole.int32(static_cast<uint32_t>(body_.size() + 4)).bytes(body_).body_;
}

std::string WireReply::field(char code) const {
  for (size_t at = 0; at < body.size() && body[at] != '\0'; at = body.find('\0', at) + 1) {
    if (body[at] == code) return body.c_str() + at + 1;
  }
  return "";
}

Connection::Connection(const std::string& socket_path, const std::string& options) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
  fd_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  try {
    if (connect(fd_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
      throw_system_error("cannot connect to the server");
    }
    WireMessage start_up(0);
    start_up.int32(kProtocolVersion).text("user").text("postgres").text("options").text(options);
    write(start_up.text("").encoded());
    for (const WireReply& reply : await_ready()) {
      if (reply.type == 'K') backend_pid_ = static_cast<int32_t>(read_int32(reply.body));
    }
  } catch (...) {
    hang_up();
    throw;
  }
}

bool Connection::is_drained() const {
  int unread_size = 0;
  return ioctl(fd_, SIOCOUTQ, &unread_size) == 0 && unread_size == 0;
}

void Connection::write(std::string_view bytes) {
  // If the server has gone, the replies will show it.
  if (is_open() && !bytes.empty()) send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

void Connection::receive(int64_t timeout_ns) {
  pollfd socket = {.fd = fd_, .events = POLLIN};
  const timespec timeout = {timeout_ns / kSecondNs, timeout_ns % kSecondNs};
  if (!is_open() || ppoll(&socket, 1, &timeout, nullptr) <= 0) return;
  std::array<char, 16384> buffer;
  ssize_t size = 0;
  while ((size = recv(fd_, buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0) {
    unparsed_.append(buffer.data(), size);
  }
  if (size == 0 || (errno != EAGAIN && errno != EINTR)) hang_up();

  std::string_view rest = unparsed_;
  while (rest.size() >= kHeaderSize && rest.size() > read_int32(rest.substr(1))) {
    const size_t whole_size = 1 + read_int32(rest.substr(1));
    replies.push_back({rest[0], std::string(rest.substr(kHeaderSize, whole_size - kHeaderSize))});
    rest.remove_prefix(whole_size);
  }
  unparsed_.erase(0, unparsed_.size() - rest.size());
}

std::vector<WireReply> Connection::await_ready() {
  while (is_open() && (replies.empty() || replies.back().type != 'Z')) receive(kSecondNs);
  for (const WireReply& reply : replies) {
    if (reply.type == 'E') throw InputError("the server says: " + reply.field('M'));
  }
  if (!is_open()) throw InputError("the server closed the connection");
  return std::exchange(replies, {});
}

std::string Connection::query(const std::string& sql) {
  constexpr size_t kFirstValueOffset = 6;
  write(WireMessage('Q').text(sql).encoded());
  std::string result;
  for (const WireReply& reply : await_ready()) {
    if (reply.type == 'd') result += reply.body;
    if (reply.type == 'D') {
      result += reply.body.substr(kFirstValueOffset, read_int32(reply.body.substr(2)));
    }
  }
  return result;
}

void Connection::finish() {
  if (is_open()) shutdown(fd_, SHUT_WR);
  while (is_open()) receive(kSecondNs);
}

void Connection::hang_up() {
  if (is_open()) close(std::exchange(fd_, -1));
}

}  // namespace waitlab::sim
