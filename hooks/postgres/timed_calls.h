// Wraps the blocking calls that the server makes under a wait event.
#pragma once

namespace waitlab::postgres {

// For the postmaster; its children inherit the result. Raises an error if it cannot be done.
void wrap_blocking_calls();

}  // namespace waitlab::postgres
