// PostgreSQL's headers, for C++, and the names that differ between its versions.
//
// An error leaves by siglongjmp. So no function that calls PostgreSQL holds an object with a
// destructor, and none that PostgreSQL calls lets an exception out.
#pragma once

// These come first because PostgreSQL's macros rename functions that they use.
#include <cstdio>
#include <cstring>
#include <string>

#define PGDLLEXPORT __attribute__((visibility("default")))

// clang-format off
extern "C" {
#include <postgres.h>

// These only add to struct Port, which is not used here, and would need more packages' headers.
#undef ENABLE_GSS
#undef USE_OPENSSL

#include <access/parallel.h>
#include <access/xact.h>
#include <catalog/pg_authid.h>
#include <catalog/pg_type.h>
#include <executor/executor.h>
#include <fmgr.h>
#include <funcapi.h>
#include <libpq/libpq.h>
#include <miscadmin.h>
#include <optimizer/planner.h>
#include <parser/analyze.h>
#include <pgstat.h>
#include <postmaster/bgworker.h>
#include <replication/walsender.h>
#include <storage/ipc.h>
#include <storage/lwlock.h>
#include <storage/proc.h>
#include <storage/procarray.h>
#include <tcop/pquery.h>
#include <tcop/tcopprot.h>
#include <tcop/utility.h>
#include <utils/acl.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/guc.h>
#include <utils/memutils.h>
#include <utils/plancache.h>
#include <utils/timestamp.h>
#if PG_VERSION_NUM >= 160000
#include <nodes/queryjumble.h>
#else
#include <utils/queryjumble.h>
#endif
}
// clang-format on

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "pg_waitlab relies on behaviour that has been checked only for PostgreSQL 15 to 18"
#endif

// Declares a function that SQL can call, and begins its definition.
#define WAITLAB_SQL_FUNCTION(name)          \
  extern "C" {                              \
  PGDLLEXPORT Datum name(PG_FUNCTION_ARGS); \
  PG_FUNCTION_INFO_V1(name);                \
  }                                         \
  extern "C" Datum name([[maybe_unused]] PG_FUNCTION_ARGS)

namespace waitlab::postgres {

// The histograms have version 18's kinds of I/O and of process.
inline constexpr bool kHasIoHistograms = PG_VERSION_NUM >= 180000;

inline uint32_t slot_of(const PGPROC* process) {
  return static_cast<uint32_t>(process - ProcGlobal->allProcs);
}

// `index` counts from 1 to pgstat_fetch_stat_numbackends().
inline const PgBackendStatus& backend_status(int index) {
#if PG_VERSION_NUM >= 160000
  return pgstat_get_local_beentry_by_index(index)->backendStatus;
#else
  return pgstat_fetch_stat_local_beentry(index)->backendStatus;
#endif
}

}  // namespace waitlab::postgres
