// A signal handler runs, and waits.
#include "sim/model/fault.h"

namespace waitlab::sim {

const Fault signal_fault = {
    .occasion = Occasion::kStep,
    .can_strike =
        [](Process& process) {
          const Call* call = process.current_call();
          return !process.in_signal_handler && !(call && is<call::StartProcess>(call->what));
        },
    .strike =
        [](Process& process) {
          Engine::instance().remark("a signal handler starts to wait");
          process.in_signal_handler = true;
          if (Call* call = process.current_call()) call->interrupted = true;
          const int saved_errno = errno;
          const Label saved_label = process.label;
          if (!saved_label.owner.is_request()) process.label = {.activity = Activity::kInterrupt};
          process.wait_on_the_side(event_code("IO", "ControlFileRead"));
          process.label = saved_label;
          // Outside the timed pair nobody could put errno right, so there the handler behaves.
          errno = process.is_in_hook() ? ECHILD : saved_errno;
          process.in_signal_handler = false;
          Engine::instance().remark("the handler returns");
        },
};

}  // namespace waitlab::sim
