// Turns the server's hooks and its replies to the client into the recorder's signals.
#pragma once

namespace waitlab::postgres {

void install_server_hooks();
// A process that does not trace stops watching them. Call this before its level changes.
void watch_replies();

}  // namespace waitlab::postgres
