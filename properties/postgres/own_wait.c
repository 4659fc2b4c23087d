/* Another extension's wait, which blocks in a call of its own that pg_waitlab does not wrap. */
/* clang-format off */
#include <postgres.h>
#include <fmgr.h>
#include <miscadmin.h>
#include <poll.h>
#include <utils/wait_event.h>
/* clang-format on */

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(own_wait);

Datum own_wait(PG_FUNCTION_ARGS) {
  pgstat_report_wait_start(PG_WAIT_EXTENSION);
  while (!QueryCancelPending && !ProcDiePending) poll(NULL, 0, 100);
  pgstat_report_wait_end();
  PG_RETURN_VOID();
}
