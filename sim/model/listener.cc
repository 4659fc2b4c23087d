#include "sim/model/listener.h"

#include "sim/model/backend.h"

namespace waitlab::sim {

void Listener::listen() {
  if (std::exchange(is_listening_, true)) return;
  NotificationQueue& queue = cluster_.notifications.write();
  queue.listeners[process_.slot()] = {.read_count = queue.published_count};
}

void Listener::leave() {
  if (std::exchange(is_listening_, false))
    cluster_.notifications.write().listeners.erase(process_.slot());
}

void Listener::signal_all() {
  // Others must not hear of it before a time that this process has already reached.
  if (cluster_.notifications.read().listeners.size() > (is_listening_ ? 1 : 0))
    process_.clock.sleep(0);
  NotificationQueue& queue = cluster_.notifications.write();
  for (auto& [slot, place] : queue.listeners) {
    if (place.read_count == queue.published_count) continue;
    place.is_signalled = true;
    if (slot == process_.slot()) continue;
    place.owes_wake_up = true;
    wake({slot});
  }
}

void Listener::deliver() {
  if (!is_listening_ || backend_.transaction.is_open() || !place().is_signalled) return;
  const uint64_t published_count = cluster_.notifications.read().published_count;
  const uint64_t read_count = std::exchange(place(), {published_count}).read_count;
  const Label interrupted = std::exchange(process_.label, {.activity = Activity::kInterrupt});
  backend_.transaction.begin();
  for (uint64_t i = read_count; i < published_count; ++i) session_.reply('A');
  backend_.socket.set_latch();
  backend_.transaction.commit();
  if (process_.state.reading) session_.flush_replies();
  process_.label = interrupted;
}

int64_t Listener::sleep(int64_t duration_ns) {
  Engine& engine = cluster_.engine;
  if (!is_listening_ || engine.is_causal()) return process_.clock.sleep(duration_ns), duration_ns;
  const int64_t began_ns = now_ns();
  while (engine.now_ns() < began_ns + duration_ns && !place().owes_wake_up) {
    engine.block_until(began_ns + duration_ns);
  }
  return std::min(now_ns() - began_ns, duration_ns);
}

bool Listener::take_wake_up() {
  return is_listening_ && std::exchange(place().owes_wake_up, false);
}

}  // namespace waitlab::sim
