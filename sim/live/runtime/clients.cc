#include "sim/live/runtime/clients.h"

#include <algorithm>

#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/instrumentation.h"
#include "sim/live/runtime/locks.h"
#include "sim/live/runtime/private_blocks.h"
#include "sim/live/runtime/turns.h"

namespace waitlab::sim::live {
namespace {

struct Client {
  enum class Link : uint8_t { kNone, kRequested, kOpen, kHungUp };

  [[nodiscard]] bool has_backend() const { return link == Link::kOpen || link == Link::kHungUp; }

  Link link = Link::kNone;
  bool is_cut_off = false;
  bool is_done = true;
  bool is_calm = true;
  bool is_waiting = false;  // For a pause to end, or for another session.
  bool is_aside_answered = false;
  uint32_t next_cue = 0;
  int64_t resume_ns = 0;
  std::string_view unread;
};

// What a client has asked the checker to send.
struct Aside {
  enum class State : uint8_t { kNone, kAsked, kSent };

  State state = State::kNone;
  uint32_t client = 0;
  std::string_view bytes;
};

WAITLAB_SHARED std::array<Client, kSessionsMax> clients;
WAITLAB_SHARED Aside aside;
WAITLAB_SHARED bool are_faults_over = false;

void wake_server_of(uint32_t client) {
  Process* backend = process_of(client);
  wake(backend != nullptr ? *backend : postmaster());
}

void hang_up(uint32_t client) {
  if (clients[client].link != Client::Link::kOpen) return;
  clients[client].link = Client::Link::kHungUp;
  wake_server_of(client);
}

bool are_others_done() {
  return std::ranges::all_of(std::span(clients).first(kClientsMax), &Client::is_done);
}

// The checker, while it awaits the others, runs their errands.
void serve_aside() {
  if (aside.state == Aside::State::kAsked) {
    clients[kChecker].unread = aside.bytes;
    aside.state = Aside::State::kSent;
  } else if (aside.state == Aside::State::kSent) {
    clients[aside.client].is_aside_answered = true;
    aside = {};
    for (uint32_t client = 0; client < kClientsMax; ++client) {
      if (clients[client].is_waiting) wake_server_of(client);
    }
  }
}

bool follow_aside(uint32_t index, std::string_view bytes) {
  if (std::exchange(clients[index].is_aside_answered, false)) return true;
  if (aside.state != Aside::State::kNone) return false;
  // Its lines ended with its session.
  if (clients[index].link != Client::Link::kOpen) return true;
  aside = {Aside::State::kAsked, index, bytes};
  wake_server_of(kChecker);
  return false;
}

// Returns false if the cue has to wait.
bool follow(uint32_t index, const Request::Cue& cue) {
  Client& client = clients[index];
  const std::string_view bytes = channel->request.bytes_of(cue);
  switch (cue.kind) {
    case CueKind::kSend:
      if (client.link == Client::Link::kOpen) client.unread = bytes;
      return true;
    case CueKind::kPause: client.resume_ns = now_ns() + cue.duration_ns; return true;
    case CueKind::kHangUp: hang_up(index); return true;
    case CueKind::kConnect:
      hang_up(index);
      if (client.has_backend()) return false;
      client.link = Client::Link::kRequested;
      client.unread = bytes;
      return true;
    case CueKind::kAside: return follow_aside(index, bytes);
    case CueKind::kCalm: client.is_calm = true; return true;
    case CueKind::kAwaitOthers:
      serve_aside();
      are_faults_over = are_others_done();
      return are_faults_over;
  }
  return true;
}

void finish(uint32_t index) {
  clients[index].is_done = true;
  if (self->thread == index) check_private_leaks();
  if (are_others_done() && !clients[kChecker].is_done) wake_server_of(kChecker);
}

}  // namespace

void start_clients() {
  are_faults_over = false;
  aside = {};
  for (uint32_t index = 0; index < kSessionsMax; ++index) {
    const bool is_idle = channel->request.cues_of(index).empty();
    clients[index] = {
        .link = clients[index].link, .is_done = is_idle, .is_calm = is_idle || index == kChecker};
    if (!is_idle) wake_server_of(index);
  }
}

int64_t advance_client(uint32_t index) {
  Client& client = clients[index];
  const std::span<const Request::Cue> cues = channel->request.cues_of(index);
  if (self->thread == index) check_no_lock_is_held();
  while (!client.is_done && client.unread.empty() && client.link != Client::Link::kHungUp) {
    client.is_waiting = true;
    if (now_ns() < client.resume_ns) return client.resume_ns;
    if (client.next_cue == cues.size()) {
      finish(index);
    } else if (follow(index, cues[client.next_cue])) {
      record_for(index, {.kind = EntryKind::kCue, .value = client.next_cue++});
    } else {
      client.is_waiting = client.unread.empty() && client.link != Client::Link::kHungUp;
      break;
    }
    client.is_waiting = false;
    notice_progress();
  }
  return kNever;
}

int64_t advance_unconnected_clients() {
  int64_t deadline_ns = kNever;
  for (uint32_t index = 0; index < kSessionsMax; ++index) {
    if (!clients[index].has_backend()) deadline_ns = std::min(deadline_ns, advance_client(index));
  }
  return deadline_ns;
}

bool are_clients_done() { return std::ranges::all_of(clients, &Client::is_done); }

bool is_pausing(uint32_t client) { return now_ns() < clients[client].resume_ns; }

bool is_client_waiting_for_server(uint32_t client) {
  return !clients[client].is_done && !clients[client].is_waiting;
}

bool may_suffer_faults(ThreadId thread) {
  return !are_faults_over && !are_clients_done() &&
         (thread >= kSessionsMax || !clients[thread].is_calm);
}

bool hang_up_finished_clients() {
  bool has_found = false;
  for (uint32_t index = 0; index < kClientsMax; ++index) {
    const Client& client = clients[index];
    if (!client.is_done || client.next_cue == 0 || client.link != Client::Link::kOpen) continue;
    hang_up(index);
    has_found = true;
  }
  return has_found;
}

void cut_off(uint32_t client) {
  hang_up(client);
  clients[client].is_cut_off = true;
}

bool is_cut_off(uint32_t client) { return clients[client].is_cut_off; }

bool has_connection_request() {
  return std::ranges::count(clients, Client::Link::kRequested, &Client::link) != 0;
}

std::optional<uint32_t> accept_connection() {
  const auto found = std::ranges::find(clients, Client::Link::kRequested, &Client::link);
  if (found == clients.end()) return std::nullopt;
  found->link = Client::Link::kOpen;
  return found - clients.begin();
}

bool is_readable(uint32_t client) { return !clients[client].unread.empty() || has_hung_up(client); }
bool has_hung_up(uint32_t client) { return clients[client].link == Client::Link::kHungUp; }

size_t read_from_client(uint32_t client, std::span<char> buffer) {
  std::string_view& unread = clients[client].unread;
  const size_t size = unread.copy(buffer.data(), buffer.size());
  unread.remove_prefix(size);
  return size;
}

void lose_backend(uint32_t client) {
  clients[client].link = Client::Link::kNone;
  clients[client].is_cut_off = false;
  clients[client].unread = {};
  notice_progress();
}

}  // namespace waitlab::sim::live

void waitlab_live_cut_off(uint32_t client) { waitlab::sim::live::cut_off(client); }
