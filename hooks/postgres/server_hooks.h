// Turns the server's hooks and its replies to the client into the recorder's signals.
#pragma once

namespace waitlab::postgres {

void install_server_hooks();
// They do as little as the level allows. Call this before the level changes.
void wake_server_hooks();

}  // namespace waitlab::postgres
