// Other users of one process's wait hooks, some of them hostile. They note in the current call
// whether the subject chained to them properly.
#pragma once

#include <list>

#include "sim/history/events.h"

namespace waitlab::sim {

class Process;

class HookChain {
 public:
  explicit HookChain(Process& process) : process_(process) {}

  void install(HookManner manner);
  // Only the hook that was installed last can be taken out.
  void remove();
  // Takes every hook out, the subject's too, or puts them back.
  void set_on(bool on);
  [[nodiscard]] bool is_on() const { return !switched_off_.has_value(); }
  void note_subject_installed() { subject_has_hooks_ = true; }

  // Around an outermost start or end of a wait.
  void begin_edge();
  [[nodiscard]] bool was_each_called_once() const;
  // A jump has left them all.
  void unwind();

 private:
  struct Hook {
    HookChain* chain;
    HookManner manner;
    bool below_subject;  // It was there before the subject installed its own.
    waitlab_hooks previous{};
    bool running = false;
    uint32_t call_count = 0;
  };

  template <bool kIsBegin>
  static void run(void* context, uint32_t event);
  void misbehave(Hook& hook, bool is_begin);

  Process& process_;
  std::list<Hook> hooks_;
  std::optional<waitlab_hooks> switched_off_;
  bool subject_has_hooks_ = false;
};

}  // namespace waitlab::sim
