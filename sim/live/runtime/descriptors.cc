#include "sim/live/runtime/descriptors.h"

#include <sys/signalfd.h>
#include <sys/socket.h>

#include <bit>
#include <utility>

#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/clients.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/polling.h"
#include "sim/live/runtime/randomness.h"
#include "sim/live/runtime/signals.h"
#include "sim/live/runtime/snapshot.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"

namespace waitlab::sim::live {
namespace {

std::array<Descriptor, kDescriptorsMax> descriptor_table;
std::optional<uint32_t> accepted_client;

ssize_t read_signal(uint64_t wanted, void* buffer, size_t size) {
  const uint64_t pending = self->pending_signals & wanted;
  if (pending == 0) return fail_with(EAGAIN);
  const int signal = std::countr_zero(pending) + 1;
  self->pending_signals &= ~signal_bit(signal);
  const signalfd_siginfo details = {.ssi_signo = static_cast<uint32_t>(signal)};
  if (size < sizeof details) return fail_with(EINVAL);
  std::memcpy(buffer, &details, sizeof details);
  return sizeof details;
}

uint32_t client_at(int fd) {
  if (descriptor(fd).kind != Descriptor::Kind::kClient) {
    report_fatal(FindingKind::kUnsupported, "{#%u} uses a socket of its own", self->thread);
  }
  return static_cast<uint32_t>(descriptor(fd).which);
}

}  // namespace

Descriptor descriptor(int fd) {
  return fd >= 0 && fd < kDescriptorsMax ? descriptor_table[fd] : Descriptor{};
}

int adopt_descriptor(int fd, Descriptor meaning) {
  if (fd >= kDescriptorsMax) {
    report_fatal(FindingKind::kUnsupported, "{#%u} has more than %d files open", self->thread,
                 kDescriptorsMax);
  }
  if (fd >= 0) descriptor_table[fd] = meaning;
  return fd;
}

int make_descriptor(Descriptor meaning) {
  return adopt_descriptor(system_call(SYS_dup, STDIN_FILENO), meaning);
}

std::optional<uint32_t> take_accepted_client() { return std::exchange(accepted_client, {}); }

WAITLAB_REPLACE(int, close, (int fd)) {
  const Descriptor closed = descriptor(fd);
  if (closed.kind == Descriptor::Kind::kPoller) close_poller(fd);
  if (closed.kind != Descriptor::Kind::kReal) descriptor_table[fd] = {};
  note_closed_descriptor(fd);
  return system_call(SYS_close, fd);
}

WAITLAB_REPLACE(ssize_t, read, (int fd, void* buffer, size_t size)) {
  const Descriptor source = descriptor(fd);
  if (source.kind == Descriptor::Kind::kSignals) return read_signal(source.which, buffer, size);
  if (source.kind != Descriptor::Kind::kRandom) return syscall(SYS_read, fd, buffer, size);
  fill_randomly(buffer, size);
  return static_cast<ssize_t>(size);
}
WAITLAB_ALIAS(__read_chk, read);

WAITLAB_REPLACE(int, signalfd, (int /*fd*/, const sigset_t* set, int /*flags*/)) {
  uint64_t signals = 0;
  std::memcpy(&signals, set, sizeof signals);
  return make_descriptor({Descriptor::Kind::kSignals, signals});
}

// The socket never listens in earnest, so nothing outside can connect to it.
WAITLAB_REPLACE(int, listen, (int fd, int /*backlog*/)) {
  enter_runtime();
  if (self != &postmaster()) {
    report_fatal(FindingKind::kUnsupported, "{#%u} listens on a socket of its own", self->thread);
  }
  adopt_descriptor(fd, {Descriptor::Kind::kListener});
  return 0;
}

WAITLAB_REPLACE(int, accept, (int /*fd*/, sockaddr* peer, socklen_t* peer_size)) {
  enter_runtime();
  accepted_client = accept_connection();
  if (!accepted_client) return fail_with(EAGAIN);
  peer->sa_family = AF_UNIX;
  *peer_size = sizeof peer->sa_family;
  return adopt_descriptor(system_call(SYS_socket, AF_UNIX, SOCK_STREAM, 0),
                          {Descriptor::Kind::kClient, *accepted_client});
}

WAITLAB_REPLACE(ssize_t, recv, (int fd, char* buffer, size_t size, int /*flags*/)) {
  enter_runtime();
  const uint32_t client = client_at(fd);
  if (!is_readable(client)) return fail_with(EAGAIN);
  step_in_server("recv");
  return static_cast<ssize_t>(read_from_client(client, {buffer, size}));
}

WAITLAB_REPLACE(ssize_t, send, (int fd, const char* bytes, size_t size, int /*flags*/)) {
  enter_runtime();
  const uint32_t client = client_at(fd);
  if (is_cut_off(client)) return fail_with(EPIPE);
  record_for(client, {.kind = EntryKind::kReplied}, {bytes, size});
  notice_progress();
  return static_cast<ssize_t>(size);
}

// The C library's own attempts, such as to reach a name service, are refused in system_calls.cc.
WAITLAB_REPLACE(int, connect, (int /*fd*/, const sockaddr* /*address*/, socklen_t /*size*/)) {
  enter_runtime();
  report_fatal(FindingKind::kUnsupported, "{#%u} opens a connection of its own", self->thread);
}

}  // namespace waitlab::sim::live
