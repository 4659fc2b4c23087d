// The clients of the script. One is no process: it moves on when its backend, or the postmaster if
// it has none, is about to wait for it. Its socket is only a range of the request's bytes.
#pragma once

#include <optional>
#include <span>

#include "sim/live/runtime/processes.h"

namespace waitlab::sim::live {

// Gives each client its cues from the request, and wakes whoever serves it.
void start_clients();

// Follows cues until the backend or the postmaster has something to read, or the client must wait.
// Returns when to call again at the latest.
int64_t advance_client(uint32_t client);
int64_t advance_unconnected_clients();

bool are_clients_done();
bool is_pausing(uint32_t client);
bool is_client_waiting_for_server(uint32_t client);
bool may_suffer_faults(ThreadId thread);

// A finished client may hold a lock that another is waiting for. Says if there was one.
bool hang_up_finished_clients();
// A client that hangs up by its script still reads what is sent. This one does not.
void cut_off(uint32_t client);

// The server's side.
bool has_connection_request();
std::optional<uint32_t> accept_connection();
bool is_readable(uint32_t client);
bool has_hung_up(uint32_t client);
bool is_cut_off(uint32_t client);
size_t read_from_client(uint32_t client, std::span<char> buffer);
void lose_backend(uint32_t client);

}  // namespace waitlab::sim::live
