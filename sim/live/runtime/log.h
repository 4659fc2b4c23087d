// What happened in a run, as the runtime tells it to the driver. Whoever has the baton may append.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "sim/engine/operation.h"

namespace waitlab::sim::live {

// An address in the extension's code, as an offset from where it is loaded. 0 is unknown.
using CodeOffset = uint32_t;

enum class FindingKind : uint8_t {
  kCrash,
  kHang,
  kOutOfBounds,
  kUseAfterFree,
  kLeak,
  kOverdraft,  // More shared memory than was requested.
  kLockLeftHeld,
  kLoudHook,  // A wait hook allocates, locks, waits or raises an error.
  kReentry,
  kErrnoChanged,
  kBrokenChain,
  kRace,
  kUnsupported,  // Something that the runtime cannot make deterministic, or cannot undo.
};

enum class LiveFault : uint8_t {
  kCancel,
  kTerminate,
  kHangUp,
  kReload,
  kTimeout,  // The process is held up until the next timer of any process is due.
  kRefuse,   // An allocation that may return null does.
  kRaise,    // An allocation that may raise an error does.
  kExhaust,  // No new segment of shared memory can be made, until the client is calm.
};
inline constexpr size_t kLiveFaultCount = 8;

enum class StepKind : uint8_t {
  kLoad,
  kStore,
  kUpdate,
  kReadBarrier,
  kWriteBarrier,
  kFullBarrier,
  kCall,  // Of the server, or by the server of the system.
};

enum class EntryKind : uint8_t {
  kStarted,    // value: the process's pid.
  kNamed,      // text: what kind of process it has turned out to be.
  kExited,     // value: its status.
  kCue,        // value: the index of the cue that the thread's client has just followed.
  kReplied,    // text: bytes for the thread's client.
  kWaitBegan,  // value: the wait event. text: its type and name.
  kWaitEnded,  // value: the wait event.
  kNote,       // value: what a module passed to waitlab_live_note.
  kLogged,     // text: for the server's log.
  kFault,      // detail: a LiveFault.
  kStep,       // detail: a StepKind. text: the function that is called, or the memory's name.
  kFinding,    // detail: a FindingKind. text: with {@CODE}, in hexadecimal, and {#THREAD}.
  kFrame,      // Of the last finding's stack. text: an object, a newline, a symbol. value: offset.
};

struct Entry {
  EntryKind kind;
  uint8_t detail = 0;
  uint8_t thread = 0;
  uint32_t text_size = 0;
  uint64_t value = 0;
  int64_t time_ns = 0;

  // The rest are for a step.
  uint32_t step = 0;
  CodeOffset code = 0;
  uint32_t offset = 0;  // In the arena.
  uint32_t size = 0;
  StepId read_from;
  uint64_t newest = 0;  // For a stale load, it differs from the value.
  bool is_stale = false;
};

class Log {
 public:
  void clear() { used_bytes_ = 0; }

  // Findings may use a reserve, so that there is room to say that the log is full.
  [[nodiscard]] bool append(Entry entry, std::string_view text) {
    constexpr size_t kReserveBytes = 1 << 20;
    const bool is_urgent = entry.kind >= EntryKind::kFinding;
    const size_t end = used_bytes_ + sizeof entry + text.size();
    if (end > bytes_.size() - (is_urgent ? 0 : kReserveBytes)) return false;
    entry.text_size = static_cast<uint32_t>(text.size());
    std::memcpy(&bytes_[used_bytes_], &entry, sizeof entry);
    text.copy(bytes_.data() + used_bytes_ + sizeof entry, text.size());
    used_bytes_ = end;
    return true;
  }

  // The extension could have overwritten anything here, so no size is taken on trust.
  template <typename Visit>
  void for_each(Visit visit) const {
    std::string_view rest = std::string_view(bytes_.data(), bytes_.size()).substr(0, used_bytes_);
    for (Entry entry{}; rest.size() >= sizeof entry;) {
      std::memcpy(&entry, rest.data(), sizeof entry);
      const std::string_view text = rest.substr(sizeof entry, entry.text_size);
      rest.remove_prefix(sizeof entry + text.size());
      visit(entry, text);
    }
  }

 private:
  size_t used_bytes_;
  std::array<char, 256 << 20> bytes_;
};

}  // namespace waitlab::sim::live
