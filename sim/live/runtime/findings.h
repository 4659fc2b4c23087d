// What the runtime tells the driver: entries of the log, and what it finds wrong.
#pragma once

#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

// Fills in the time, and the thread as this process's.
void record(Entry entry, std::string_view text = {});
void record_for(uint32_t thread, Entry entry, std::string_view text = {});

// Each adds this process's stack. Only a run's first finding of each kind is kept.
[[gnu::format(printf, 2, 3)]] void report(FindingKind kind, const char* format, ...);
// It also ends the run.
[[noreturn, gnu::format(printf, 2, 3)]] void report_fatal(FindingKind kind, const char* format,
                                                          ...);

void forget_findings();

// For when the runtime itself cannot work. The driver finds the reason in the server's log file.
[[noreturn]] void give_up(const char* reason);

}  // namespace waitlab::sim::live
