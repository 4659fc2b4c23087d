#include "sim/live/runtime/polling.h"

#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>

#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/clients.h"
#include "sim/live/runtime/descriptors.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/signals.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"

namespace waitlab::sim::live {
namespace {

constexpr size_t kInterestsMax = 64;

struct Interest {
  int poller;
  int fd;
  epoll_event event;
};

std::array<Interest, kInterestsMax> interest_table;
size_t interest_count;

std::span<Interest> interests() { return {interest_table.data(), interest_count}; }

template <typename Predicate>
void remove_interests(Predicate is_removed) {
  const std::span all = interests();
  interest_count = std::remove_if(all.begin(), all.end(), is_removed) - all.begin();
}

// The only real descriptor that the server waits on is the pipe that tells of the postmaster's
// death, and no run goes on after that.
uint32_t ready_events(const Interest& interest) {
  const Descriptor it = descriptor(interest.fd);
  uint32_t events = 0;
  if (it.kind == Descriptor::Kind::kListener && has_connection_request()) events = EPOLLIN;
  if (it.kind == Descriptor::Kind::kSignals && (self->pending_signals & it.which) != 0) {
    events = EPOLLIN;
  }
  if (it.kind == Descriptor::Kind::kClient) {
    const auto client = static_cast<uint32_t>(it.which);
    events = EPOLLOUT;
    if (is_readable(client)) events |= EPOLLIN;
    if (has_hung_up(client)) events |= EPOLLRDHUP;
  }
  return events & interest.event.events;
}

// Lets the clients that this process is waiting for act. Returns when they next want to.
int64_t prompt_clients(std::span<const Interest> wanted) {
  int64_t deadline_ns = kNever;
  for (const Interest& interest : wanted) {
    const Descriptor it = descriptor(interest.fd);
    if ((interest.event.events & EPOLLIN) == 0) continue;
    if (it.kind == Descriptor::Kind::kListener) deadline_ns = advance_unconnected_clients();
    if (it.kind == Descriptor::Kind::kClient) {
      deadline_ns = advance_client(static_cast<uint32_t>(it.which));
    }
  }
  return deadline_ns;
}

// Returns 1 if one of them is ready, 0 at the deadline, and -1 if a signal's handler has run.
int await_any(std::span<const Interest> wanted, int64_t deadline_ns) {
  for (;;) {
    // As with nanosleep(), a signal that comes just as a sleep ends does not cut it short.
    if (deliver_signals() && !(wanted.empty() && now_ns() >= deadline_ns)) return fail_with(EINTR);
    if (std::ranges::any_of(wanted, ready_events)) return 1;
    if (now_ns() >= deadline_ns) return 0;
    const int64_t prompt_ns = prompt_clients(wanted);
    if (std::ranges::any_of(wanted, ready_events)) return 1;
    block({.kind = wanted.empty() ? Blockage::Kind::kSleep : Blockage::Kind::kPoll,
           .deadline_ns = std::min(deadline_ns, prompt_ns)});
  }
}

}  // namespace

void close_poller(int fd) {
  remove_interests([&](const Interest& it) { return it.poller == fd; });
}

WAITLAB_REPLACE(int, epoll_create1, (int /*flags*/)) {
  return make_descriptor({Descriptor::Kind::kPoller});
}

WAITLAB_REPLACE(int, epoll_ctl, (int poller, int operation, int fd, epoll_event* event)) {
  remove_interests([&](const Interest& it) { return it.poller == poller && it.fd == fd; });
  if (operation == EPOLL_CTL_DEL) return 0;
  if (interest_count == kInterestsMax) {
    report_fatal(FindingKind::kUnsupported, "{#%u} waits for more than %zu descriptors",
                 self->thread, kInterestsMax);
  }
  interest_table[interest_count++] = {poller, fd, *event};
  return 0;
}

WAITLAB_REPLACE(int, epoll_wait, (int poller, epoll_event* events, int capacity, int timeout_ms)) {
  enter_runtime();
  std::array<Interest, kInterestsMax> buffer;
  const auto is_wanted = [&](const Interest& it) { return it.poller == poller; };
  const std::span wanted(buffer.begin(),
                         std::ranges::copy_if(interests(), buffer.begin(), is_wanted).out);
  const int result =
      await_any(wanted, timeout_ms < 0 ? kNever : now_ns() + timeout_ms * 1'000'000L);
  if (result <= 0) return result;
  int count = 0;
  for (const Interest& interest : wanted) {
    const uint32_t ready = ready_events(interest);
    if (ready != 0 && count < capacity) events[count++] = {ready, interest.event.data};
  }
  return count;
}

// PostgreSQL 15 sleeps with this, and its postmaster waits for connections with it.
WAITLAB_REPLACE(int, select,
                (int fd_count, fd_set* readable, fd_set* /*writable*/, fd_set* /*exceptional*/,
                 timeval* timeout)) {
  enter_runtime();
  std::array<Interest, kInterestsMax> buffer;
  size_t count = 0;
  for (int fd = 0; readable != nullptr && fd < fd_count && count < kInterestsMax; ++fd) {
    if (FD_ISSET(fd, readable)) buffer[count++] = {.fd = fd, .event = {.events = EPOLLIN}};
  }
  const std::span wanted(buffer.data(), count);
  const int64_t deadline_ns =
      timeout == nullptr ? kNever
                         : now_ns() + timeout->tv_sec * 1'000'000'000 + timeout->tv_usec * 1000;
  if (await_any(wanted, deadline_ns) < 0) return -1;
  for (const Interest& interest : wanted) {
    if (ready_events(interest) == 0) FD_CLR(interest.fd, readable);
  }
  return static_cast<int>(std::ranges::count_if(wanted, ready_events));
}

}  // namespace waitlab::sim::live
