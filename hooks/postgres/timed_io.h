// Feeds the I/O latency histograms with what the server times for pg_stat_io.
#pragma once

namespace waitlab::postgres {

// For the postmaster; its children inherit the result. If it cannot be done, the log says why.
void watch_timed_io();
bool is_watching_timed_io();

}  // namespace waitlab::postgres
