// epoll and select, which is where latches, heavyweight locks and reads from a client all wait.
#pragma once

namespace waitlab::sim::live {

void close_poller(int fd);

}  // namespace waitlab::sim::live
