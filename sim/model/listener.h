// LISTEN and NOTIFY on the one channel that a scenario has, after PostgreSQL's commands/async.c.
#pragma once

#include "sim/model/backend_part.h"

namespace waitlab::sim {

class Listener : BackendPart {
 public:
  using BackendPart::BackendPart;

  // ---- As a transaction commits ----

  void listen();
  // Equal notifications of one transaction are one. Listeners hear of it from signal_all().
  void publish() { ++cluster_.notifications.write().published_count; }
  void signal_all();

  // ---- Between messages ----

  // Sends the client what this backend has been told of, unless a transaction is open.
  void deliver();
  // Returns how much of that time has passed, which is less if a signal ends the sleep.
  int64_t sleep(int64_t duration_ns);
  // Whether a signal has come that no sleep has yet ended for.
  bool take_wake_up();
  void leave();

 private:
  NotificationQueue::Place& place() {
    return cluster_.notifications.write().listeners.at(process_.slot());
  }

  bool is_listening_ = false;
};

}  // namespace waitlab::sim
