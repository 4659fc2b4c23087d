// The calls that change files. Each first tells the undo log. None waits for the disk.
#pragma once

namespace waitlab::sim::live {

// The last thing that this process wrote to the server's log.
const char* last_log_message();

}  // namespace waitlab::sim::live
