// What a backend reads from its client, and the interrupts that it serves meanwhile.
//
// The client needs no thread of its own. It pauses only for the replies that are due, and the
// backend has queued all of those by the time that it finds its buffer empty.
#pragma once

#include "sim/model/backend_part.h"

namespace waitlab::sim {

class Socket : BackendPart {
 public:
  using BackendPart::BackendPart;

  void connect(const Actor& client);
  // Returns null once the client has hung up.
  const Message* read_message();
  void receive_copy_data(const Statement& copy);
  // An error has left a message half read, which is fatal.
  [[nodiscard]] bool has_lost_sync() const { return has_lost_sync_; }

  // At each ReadyForQuery. It runs until the next message has been read.
  void start_idle_timer();

  // A stated ClientWrite, which is the end of a backend whose client is gone.
  void write_in_statement();
  // Nothing resets it before the next read, which therefore wakes up once for nothing.
  void set_latch() { latch_is_set_ = true; }

 private:
  // Returns the step if it is a message.
  const Message* follow(const ClientStep& step);
  void await_pause();
  void await_client(int64_t duration_ns);
  void label_as_idle();
  void end_with(const char* sqlstate);
  void end_if_write_failed();
  void serve_interrupt(const ClientStep& interrupt);
  void catch_up(const client::CatchUp& interrupt);
  void begin_lap();
  bool next_lap();

  const Actor* client_ = nullptr;
  ClientLines input_;                // What the client has yet to do.
  std::optional<int64_t> pause_ns_;  // Set while nothing is left in the socket's buffer.
  bool has_lost_sync_ = false;
  bool is_ended_ = false;  // By the server, between messages.
  bool latch_is_set_ = false;
  bool is_split_ = false;  // The first part of the next message has come before the pause.

  int64_t idle_timeout_ns_ = 0;  // These two: 0 is none.
  int64_t idle_in_transaction_timeout_ns_ = 0;
  int64_t idle_deadline_ns_ = kForever;
  const char* idle_sqlstate_ = nullptr;

  const client::Repeat* repeat_ = nullptr;  // Set while the client goes round `lap_`.
  std::span<const ClientStep> lap_;
  int64_t lap_due_ns_ = 0;
  bool lap_has_message_ = false;
};

}  // namespace waitlab::sim
