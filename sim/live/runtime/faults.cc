#include "sim/live/runtime/faults.h"

#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/clients.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/postgres.h"
#include "sim/live/runtime/signals.h"
#include "sim/live/runtime/turns.h"
#include "sim/live/runtime/wait_hooks.h"

namespace waitlab::sim::live {
namespace {

constexpr int sqlstate(std::string_view text) {
  int code = 0;
  for (size_t i = 0; i < text.size(); ++i) code += (text[i] - '0') << (6 * i);
  return code;
}

WAITLAB_SHARED bool has_run_out = false;

// A delay or a reload gives a background worker more to do, and so more steps to be struck at.
constexpr uint32_t kInterruptionsMax = 16;
WAITLAB_SHARED uint32_t interruption_count = 0;

bool is_backend() { return self->thread < kSessionsMax; }

// The server's own processes are spared: it takes the loss of one for a crash.
bool is_exposed() {
  return (is_backend() || MyBgworkerEntry != nullptr) && may_suffer_faults(self->thread);
}

bool strikes(LiveFault kind, const Operation& step = {.kind = Operation::Kind::kAllocate}) {
  const FaultId fault = channel->request.options.faults[static_cast<size_t>(kind)];
  if (fault == kNoFault || !scheduler().strikes(step, fault)) return false;
  if (kind < LiveFault::kRefuse) ++interruption_count;
  record({.kind = EntryKind::kFault, .detail = static_cast<uint8_t>(kind)});
  return true;
}

}  // namespace

void offer_interruptions(const Operation& step) {
  // Until it has a type, a process still has the postmaster's handlers.
  if (!is_exposed() || MyBackendType == 0 || interruption_count >= kInterruptionsMax) return;
  if (is_backend() && strikes(LiveFault::kCancel, step)) send_signal(*self, SIGINT);
  if (strikes(LiveFault::kTerminate, step)) send_signal(*self, SIGTERM);
  if (is_backend() && strikes(LiveFault::kHangUp, step)) cut_off(self->thread);
  if (strikes(LiveFault::kReload, step)) send_signal(postmaster(), SIGHUP);
  if (strikes(LiveFault::kTimeout, step)) skip_to_next_timer();
}

bool is_allocation_refused(const char* function, CodeOffset code, bool may_return_null,
                           bool may_raise) {
  forbid_in_wait_hook("allocates memory", code);
  step_in_server(function, code);
  if (!is_exposed()) return false;
  if (may_return_null && strikes(LiveFault::kRefuse)) return true;
  if (may_raise && strikes(LiveFault::kRaise) && errstart(kErrorLevel, nullptr)) {
    errcode(sqlstate("53200"));
    errmsg_internal("out of memory");
    errfinish("waitlab", 0, function);
  }
  return false;
}

bool is_shared_memory_exhausted() {
  if (!is_exposed()) return false;
  step_in_server("posix_fallocate");
  has_run_out = has_run_out || strikes(LiveFault::kExhaust);
  return has_run_out;
}

}  // namespace waitlab::sim::live
