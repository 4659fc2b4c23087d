// Loading, and the settings.
#include <bit>

#include "hooks/postgres/server_hooks.h"
#include "hooks/postgres/server_process.h"
#include "hooks/postgres/shared_memory.h"
#include "hooks/postgres/timed_calls.h"
#include "hooks/postgres/timed_io.h"

extern "C" {
PG_MODULE_MAGIC;
PGDLLEXPORT void _PG_init();  // NOLINT(bugprone-reserved-identifier): the server calls this name.
}

namespace waitlab::postgres {
namespace {

constexpr uint32_t kRecordsPerKilobyte = 32;
constexpr config_enum_entry kCaptureLevels[] = {{"off", WAITLAB_OFF, false},
                                                {"stats", WAITLAB_STATS, false},
                                                {"trace", WAITLAB_TRACE, false},
                                                {nullptr, 0, false}};

int capture_setting = WAITLAB_OFF;
int max_tranches_setting = 192;
int ring_size_setting_kb = 1024;
bool io_histograms_setting = true;

void assign_capture(int level, void* /*extra*/) {
  this_process.set_setting(static_cast<waitlab_level>(level));
}

bool check_ring_size(int* size_kb, void** /*extra*/, GucSource /*source*/) {
  if (std::has_single_bit(static_cast<unsigned>(*size_kb))) return true;
  GUC_check_errdetail("The size must be a power of two.");
  return false;
}

void define_settings() {
  DefineCustomEnumVariable("pg_waitlab.capture", "What is recorded about waits.", nullptr,
                           &capture_setting, capture_setting, kCaptureLevels, PGC_SUSET, 0, nullptr,
                           assign_capture, nullptr);
  DefineCustomIntVariable(
      "pg_waitlab.max_tranches", "How many LWLock tranches each process counts separately.",
      nullptr, &max_tranches_setting, max_tranches_setting, 16, record::Collector::kTranchesMax,
      PGC_POSTMASTER, 0, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("pg_waitlab.trace_ring_size", "The size of each process's trace.",
                          nullptr, &ring_size_setting_kb, ring_size_setting_kb, 8, 32768,
                          PGC_POSTMASTER, GUC_UNIT_KB, check_ring_size, nullptr, nullptr);
  DefineCustomBoolVariable("pg_waitlab.io_histograms", "Whether timed I/O is counted by latency.",
                           nullptr, &io_histograms_setting, io_histograms_setting, PGC_POSTMASTER,
                           0, nullptr, nullptr, nullptr);
  MarkGUCPrefixReserved("pg_waitlab");
}

void load() {
  if (!process_shared_preload_libraries_in_progress) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("pg_waitlab must be loaded by shared_preload_libraries"));
  }
  wrap_blocking_calls();
  platform::calibrate_clock();
  define_settings();
  request_shared_memory(
      {.ring_capacity = static_cast<uint32_t>(ring_size_setting_kb) * kRecordsPerKilobyte,
       .max_tranches = static_cast<uint32_t>(max_tranches_setting)});
  install_server_hooks();
  if (io_histograms_setting) watch_timed_io();
}

}  // namespace
}  // namespace waitlab::postgres

void _PG_init() { waitlab::postgres::load(); }
