#include "sim/live/runtime/findings.h"

#include <unwind.h>

#include <cstdarg>
#include <cstdio>

#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"

namespace waitlab::sim::live {
namespace {

constexpr uint32_t kFramesMax = 48;

WAITLAB_SHARED uint32_t reported_kinds = 0;

_Unwind_Reason_Code record_frame(_Unwind_Context* frame, void* frame_count) {
  int is_exact = 0;
  // A return address belongs to the line after the call.
  const uintptr_t after = _Unwind_GetIPInfo(frame, &is_exact);
  const uintptr_t code = after - (is_exact != 0 ? 0 : 1);
  Dl_info object{};
  Dl_info runtime{};
  dladdr(reinterpret_cast<void*>(&record_frame), &runtime);
  if (dladdr(reinterpret_cast<void*>(code), &object) != 0 &&
      object.dli_fbase != runtime.dli_fbase) {
    std::array<char, 1024> text{};
    std::snprintf(text.data(), text.size(), "%s\n%s", object.dli_fname,
                  object.dli_sname != nullptr ? object.dli_sname : "");
    record({.kind = EntryKind::kFrame, .value = code - address_of(object.dli_fbase)}, text.data());
  }
  return ++*static_cast<uint32_t*>(frame_count) < kFramesMax ? _URC_NO_REASON : _URC_END_OF_STACK;
}

[[gnu::format(printf, 2, 0)]] void report_list(FindingKind kind, const char* format,
                                               va_list arguments) {
  const uint32_t bit = 1U << static_cast<uint32_t>(kind);
  // This also keeps a fault in the unwinding of a ruined stack from being reported without end.
  if ((reported_kinds & bit) != 0) return;
  reported_kinds |= bit;
  const KeepErrno keep_errno;
  std::array<char, 2048> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  record({.kind = EntryKind::kFinding, .detail = static_cast<uint8_t>(kind)}, text.data());
  uint32_t frame_count = 0;
  _Unwind_Backtrace(record_frame, &frame_count);
  if ((channel->request.options.stopping_kinds & bit) != 0) end_run(Ending::kStopped);
}

}  // namespace

void record(Entry entry, std::string_view text) { record_for(self->thread, entry, text); }

void record_for(uint32_t thread, Entry entry, std::string_view text) {
  entry.thread = static_cast<uint8_t>(thread);
  entry.time_ns = now_ns();
  if (!channel->log.append(entry, text) && entry.kind < EntryKind::kFinding) {
    end_run(Ending::kCutOff);
  }
}

void report(FindingKind kind, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_list(kind, format, arguments);
  va_end(arguments);
}

void report_fatal(FindingKind kind, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_list(kind, format, arguments);
  va_end(arguments);
  end_run(Ending::kStopped);
}

void forget_findings() { reported_kinds = 0; }

void give_up(const char* reason) {
  std::fprintf(stderr, "waitlab's runtime %s: %m\n", reason);
  std::fflush(stderr);
  for (;;) system_call(SYS_exit_group, 1);
}

}  // namespace waitlab::sim::live
