#include "sim/live/chronicle.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "sim/live/wait_follower.h"
#include "sim/live/wire.h"

namespace waitlab::sim::live {
namespace {

// The property that a finding violates.
std::string_view property_of(FindingKind kind) {
  switch (kind) {
    case FindingKind::kCrash: return "no-crash";
    case FindingKind::kHang: return "everyone-finishes";
    case FindingKind::kOutOfBounds:
    case FindingKind::kUseAfterFree: return "memory-safe";
    case FindingKind::kLeak: return "no-leak";
    case FindingKind::kOverdraft: return "memory-requested";
    case FindingKind::kLockLeftHeld: return "locks-released";
    case FindingKind::kLoudHook: return "hook-is-quiet";
    case FindingKind::kReentry: return "no-reentry";
    case FindingKind::kErrnoChanged: return "errno-preserved";
    case FindingKind::kBrokenChain: return "hooks-chained";
    case FindingKind::kRace: return "no-race";
    case FindingKind::kUnsupported: break;
  }
  return "";
}

std::string one_line(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  return absl::StrReplaceAll(std::string(text), {{"\n", " "}, {"\t", " "}});
}

class Chronicler {
 public:
  explicit Chronicler(const ChronicleSources& sources)
      : from_(sources), threads_(sources.scenario) {}

  Run write() && {
    const Playback& playback = from_.playback;
    digest_.add(playback.step_digest, playback.ending);
    for (const LoggedEntry& entry : playback.entries) follow(entry);
    for (ServerWait& wait : waits_.unfinished(playback.ended_ns))
      events().emplace_back(std::move(wait));
    if (playback.ending != Ending::kFinished) events().emplace_back(CutShort{});
    events().emplace_back(ServerRun{digest_.value(), watched_properties(), from_.earlier_waits});
    if (from_.keeps_account) remark(last_thread_, hardware_needed(playback.entries, threads_));
    run_.schedule = threads_.in_slots(playback.schedule);
    run_.end_ns = playback.ended_ns - playback.began_ns;
    return std::move(run_);
  }

 private:
  struct Thread {
    int32_t pid = 0;
    std::string_view kind;  // Until the account has said so.
    ReplyReader replies;
    std::optional<Answer> answer;  // That it is owed.
  };

  std::vector<Event>& events() { return run_.history.events; }

  [[nodiscard]] std::vector<std::string_view> watched_properties() const {
    std::vector<std::string_view> names = {"hooks-chained", "memory-requested", "locks-released"};
    if (from_.playback.ending == Ending::kFinished) names.emplace_back("no-leak");
    if (from_.playback.hook_call_count != 0) {
      names.insert(names.end(), {"hook-is-quiet", "no-reentry", "errno-preserved"});
    }
    return names;
  }

  void remark(ThreadId thread, std::string text) {
    if (!from_.keeps_account || text.empty()) return;
    introduce(thread);
    run_.account.push_back({.thread = threads_.slot_of(thread), .remark = std::move(text)});
  }

  void introduce(ThreadId thread) {
    last_thread_ = thread;
    const std::string_view kind = std::exchange(processes_[thread].kind, "");
    if (thread > kPostmasterThread && !kind.empty()) remark(thread, "is the " + std::string(kind));
  }

  void add_to_digest(const LoggedEntry& entry) {
    // These depend on what is kept, or on where the server is installed.
    if (entry.kind >= EntryKind::kStep || entry.kind == EntryKind::kLogged) return;
    digest_.add(entry.kind, entry.detail, entry.thread, entry.value, entry.time_ns);
    uint64_t sum = 0;
    for (const char byte : entry.text) sum = 0x9E3779B1 * sum + static_cast<uint8_t>(byte);
    digest_.add(sum);
  }

  void follow(const LoggedEntry& entry) {
    Thread& thread = processes_[entry.thread];
    add_to_digest(entry);
    if (std::optional<ServerWait> wait = waits_.follow(entry))
      events().emplace_back(std::move(*wait));
    switch (entry.kind) {
      case EntryKind::kStarted:
        thread.pid = static_cast<int32_t>(entry.value);
        thread.replies = {};
        return;
      case EntryKind::kNamed: thread.kind = entry.text; return;
      case EntryKind::kExited: finish_answer(thread); return remark(entry.thread, "exits");
      case EntryKind::kCue: return follow_cue(entry.thread, entry.value);
      case EntryKind::kReplied:
        if (!thread.answer) return;
        thread.replies.add(entry.text);
        while (const std::optional<WireReply> reply = thread.replies.next()) take(*reply, thread);
        return;
      case EntryKind::kWaitBegan:
        if (from_.keeps_account && entry.time_ns >= from_.playback.began_ns) {
          remark(entry.thread, "waits in " + std::string(entry.text));
        }
        return;
      case EntryKind::kWaitEnded:
      case EntryKind::kNote: return;
      case EntryKind::kLogged: return remark(entry.thread, one_line(entry.text));
      case EntryKind::kFault: return follow_fault(entry);
      case EntryKind::kStep:
        introduce(entry.thread);
        return run_.account.push_back(from_.narrator.describe_step(entry, threads_));
      case EntryKind::kFinding: return follow_finding(entry);
      case EntryKind::kFrame:
        if (!from_.keeps_account) return;
        for (const std::string& line : from_.narrator.describe_frame(entry))
          remark(entry.thread, "  at " + line);
        return;
    }
  }

  void follow_cue(ThreadId session, size_t index) {
    const Question& question = from_.script.questions.at(session).at(index);
    const CueKind kind = from_.script.script[session][index].kind;
    Thread& thread = processes_[session];
    thread.answer.reset();
    if (kind == CueKind::kConnect) remark(session, "connects");
    if (kind == CueKind::kHangUp) remark(session, "hangs up");
    if (question.sql.empty()) return;
    if (from_.keeps_account) remark(session, "sends " + one_line(question.sql));
    thread.replies = {};
    thread.answer = {.role = question.role,
                     .slot = session == kChecker ? kNobody : session,
                     .pid = thread.pid,
                     .sql = question.sql};
  }

  void take(const WireReply& reply, Thread& thread) {
    if (!thread.answer) return;
    Answer& answer = *thread.answer;
    if (reply.type == 'T') {
      answer.columns = reply.columns();
      answer.rows.clear();
    } else if (reply.type == 'D') {
      answer.rows.push_back(reply.row());
    } else if (reply.type == 'E') {
      answer.sqlstate = reply.field('C');
      answer.message = reply.field('M');
    } else if (reply.type == 'Z') {
      events().emplace_back(*std::exchange(thread.answer, std::nullopt));
    }
  }

  // A FATAL error is the last that a client hears.
  void finish_answer(Thread& thread) {
    if (thread.answer && !thread.answer->sqlstate.empty()) events().emplace_back(*thread.answer);
    thread.answer.reset();
  }

  void follow_fault(const LoggedEntry& entry) {
    const FaultId fault = kLiveFaultIds.at(entry.detail);
    events().emplace_back(FaultStruck{threads_.slot_of(entry.thread), fault});
    remark(entry.thread, "FAULT: " + std::string(kFaults[fault].name));
  }

  void follow_finding(const LoggedEntry& entry) {
    const std::string text = from_.narrator.expand(entry.text, threads_);
    const std::string_view property = property_of(FindingKind{entry.detail});
    if (property.empty()) throw InputError("waitlab cannot make this deterministic: " + text);
    digest_.add(entry.detail, entry.thread);
    events().emplace_back(Misconduct{std::string(property), kNobody, text});
    remark(entry.thread, "FOUND: " + text);
  }

  const ChronicleSources& from_;
  ThreadMap threads_;
  std::array<Thread, kThreadsMax> processes_;
  WaitFollower waits_;
  ThreadId last_thread_ = 0;
  Digest digest_;
  Run run_;
};

}  // namespace

Run chronicle(const ChronicleSources& sources) { return Chronicler(sources).write(); }

}  // namespace waitlab::sim::live
