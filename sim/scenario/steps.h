// The lines of a statement, a client and a process, each as a type with its form.
//
// In a form, lower-case words stand for themselves, a|b sets `choice`, [ ] is optional, and each
// upper-case word fills the field of that name. grammar.h derives its table from the variants here.
#pragma once

#include <waitlab/types.h>

#include <algorithm>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace waitlab::sim {

inline constexpr uint32_t kNobody = UINT32_MAX;

// Fixed or drawn uniformly from a range, plus an exponential part with the mean `tail_ns`.
struct Duration {
  int64_t min_ns = 0;
  int64_t max_ns = 0;
  int64_t tail_ns = 0;

  static constexpr Duration of(int64_t ns) { return {ns, ns}; }
  [[nodiscard]] bool is_zero() const { return max_ns == 0 && tail_ns == 0; }
  bool operator==(const Duration&) const = default;
};

struct KeyRange {
  uint32_t first = 0;
  uint32_t last = 0;

  bool operator==(const KeyRange&) const = default;
};

constexpr uint32_t io_code(waitlab_io_kind kind) {
  return static_cast<uint32_t>(kind.object << 16 | kind.context << 8 | kind.operation);
}

constexpr waitlab_io_kind io_kind(uint32_t code) {
  return {static_cast<uint8_t>(code >> 16), static_cast<uint8_t>(code >> 8),
          static_cast<uint8_t>(code)};
}

// Choices, in the order in which their forms list them.
enum class Level : uint8_t { kOff, kStats, kTrace };
enum class Marker : uint8_t { kQuery, kExecutor, kUtility, kCommit, kPrepare, kAbort };
enum class HookManner : uint8_t {
  kPolite,
  kWaits,
  kClobbersErrno,
  kThrowsInBegin,
  kThrowsInEnd,
  kDropsBegin,
  kDropsEnd,
};

#define WAITLAB_STEP(Name, form, ...)               \
  struct Name {                                     \
    static constexpr std::string_view kForm = form; \
    bool operator==(const Name&) const = default;   \
    __VA_ARGS__;                                    \
  }

// `statement` and `actor` are indexes into the scenario's lists.
// clang-format off
namespace action {
WAITLAB_STEP(Wait, "EVENT DURATION [times TIMES] [from SERIES]",
             uint32_t event = 0; Duration duration; uint32_t times = 1; std::string series);
WAITLAB_STEP(Cpu, "cpu DURATION", Duration duration);
WAITLAB_STEP(Fail, "fail [SQLSTATE] [on COUNT]", std::string sqlstate; uint32_t count = 0);
WAITLAB_STEP(Cancel, "cancel");
WAITLAB_STEP(Terminate, "terminate");
WAITLAB_STEP(HangUp, "hang-up");
WAITLAB_STEP(Call, "call STATEMENT [times TIMES]",
             uint32_t statement = kNobody; uint32_t times = 1);
WAITLAB_STEP(Try, "try STATEMENT", uint32_t statement = kNobody);
WAITLAB_STEP(Commit, "commit");
WAITLAB_STEP(Rollback, "rollback");
WAITLAB_STEP(Parallel, "parallel STATEMENT [workers TIMES]",
             uint32_t statement = kNobody; uint32_t times = 1);
WAITLAB_STEP(LockRow, "lock-row TABLE KEYS [rows TIMES] [cpu DURATION]",
             std::string table; KeyRange keys; uint32_t times = 1; Duration duration);
WAITLAB_STEP(Read, "read [times TIMES] [buffered BUFFERED] [cached CACHED]",
             uint32_t times = 1; uint32_t buffered = 0; uint32_t cached = 0);  // Percentages.
WAITLAB_STEP(Truncate, "truncate DURATION", Duration duration);
WAITLAB_STEP(Capture, "capture off|stats|trace", Level choice{});
}  // namespace action

using Deed = std::variant<action::Wait, action::Cpu, action::Fail, action::Call, action::Try,
                          action::Commit, action::Rollback, action::Parallel, action::LockRow,
                          action::Read, action::Truncate, action::Capture, action::Terminate,
                          action::Cancel, action::HangUp>;

namespace message {
WAITLAB_STEP(Query, "query STATEMENTS", std::vector<uint32_t> statements);
WAITLAB_STEP(Parse, "parse [NAME] STATEMENT", std::string name; uint32_t statement = kNobody);
WAITLAB_STEP(Bind, "bind [NAME] [as PORTAL]", std::string name; std::string portal);
WAITLAB_STEP(DescribePortal, "describe [PORTAL]", std::string portal);
WAITLAB_STEP(DescribeStatement, "describe-statement [NAME]", std::string name);
WAITLAB_STEP(Execute, "execute [PORTAL] [rows COUNT]", std::string portal; uint32_t count = 0);
WAITLAB_STEP(ClosePortal, "close [PORTAL]", std::string portal);
WAITLAB_STEP(CloseStatement, "close-statement [NAME]", std::string name);
WAITLAB_STEP(Sync, "sync");
WAITLAB_STEP(Flush, "flush");
WAITLAB_STEP(CopyData, "copy-data");
WAITLAB_STEP(CopyDone, "copy-done");
WAITLAB_STEP(CopyFail, "copy-fail");
WAITLAB_STEP(FunctionCall, "function-call STATEMENT", uint32_t statement = kNobody);
}  // namespace message

using Message = std::variant<message::Query, message::Parse, message::Bind, message::DescribePortal,
                             message::DescribeStatement, message::Execute, message::ClosePortal,
                             message::CloseStatement, message::Sync, message::Flush,
                             message::CopyData, message::CopyDone, message::CopyFail,
                             message::FunctionCall>;

// What else happens to a client. Run and Repeat are for a workload.
namespace client {
WAITLAB_STEP(Pause, "pause DURATION [from SERIES]", Duration duration; std::string series);
WAITLAB_STEP(Split, "split DURATION [from SERIES]", Duration duration; std::string series);
WAITLAB_STEP(Notify, "notify");
WAITLAB_STEP(CatchUp, "catch-up [EVENT DURATION] [times TIMES]",
             uint32_t event = 0; Duration duration; uint32_t times = 1);
WAITLAB_STEP(StatementTimeout, "statement-timeout DURATION", Duration duration);
WAITLAB_STEP(LockTimeout, "lock-timeout DURATION", Duration duration);
WAITLAB_STEP(IdleTimeout, "idle-timeout DURATION", Duration duration);
WAITLAB_STEP(IdleInTransactionTimeout, "idle-in-transaction-timeout DURATION", Duration duration);
WAITLAB_STEP(Terminate, "terminate");
WAITLAB_STEP(Loop, "loop TIMES", uint32_t times = 1);
WAITLAB_STEP(End, "end");
// Each length is a duration in ns or, if it is negative, that many turns with no wait.
WAITLAB_STEP(Series, "series NAME LENGTHS", std::string name; std::vector<int64_t> lengths);
WAITLAB_STEP(Observe, "observe");
WAITLAB_STEP(Run, "run STATEMENT [times TIMES]", uint32_t statement = kNobody; uint32_t times = 1);
WAITLAB_STEP(Repeat, "repeat [every DURATION]", Duration duration);
// These four are for a real server. TEXT is the rest of the line, and any lines that continue it.
WAITLAB_STEP(Sql, "sql TEXT", std::string text);
WAITLAB_STEP(Prepared, "prepared TEXT", std::string text);  // Parse, Bind and Execute.
WAITLAB_STEP(HangUp, "hang-up");
WAITLAB_STEP(Reconnect, "reconnect");
}  // namespace client

using ClientStep = std::variant<Message, client::Pause, client::Split, client::Notify,
                                client::CatchUp, client::StatementTimeout, client::LockTimeout,
                                client::Observe, client::Run, client::Repeat, client::Sql,
                                client::Prepared, client::HangUp, client::Reconnect,
                                client::IdleTimeout, client::IdleInTransactionTimeout,
                                client::Terminate, client::Loop, client::End, client::Series>;

namespace process {
using action::Capture;
WAITLAB_STEP(Wait, "wait EVENT DURATION [times TIMES] [leap LEAP]",
             uint32_t event = 0; Duration duration; uint32_t times = 1; int64_t leap_ns = 0);
WAITLAB_STEP(Retry, "retry EVENT DURATION [times TIMES]",
             uint32_t event = 0; Duration duration; uint32_t times = 1);
WAITLAB_STEP(Start, "start EVENT", uint32_t event = 0);
WAITLAB_STEP(End, "end");
WAITLAB_STEP(Error, "error");
WAITLAB_STEP(Sleep, "sleep DURATION", Duration duration);
WAITLAB_STEP(SafePoint, "safe-point");
WAITLAB_STEP(Flush, "flush");
WAITLAB_STEP(Mark, "mark query|executor|utility|commit|prepare|abort", Marker choice{});
WAITLAB_STEP(Hook,
    "hook polite|waits|clobbers-errno|throws-in-begin|throws-in-end|drops-begin|drops-end",
    HookManner choice{});
WAITLAB_STEP(Unhook, "unhook");
WAITLAB_STEP(HooksOff, "hooks-off");
WAITLAB_STEP(HooksOn, "hooks-on");
WAITLAB_STEP(Restart, "restart [new-pid|same-pid]", bool choice = false);
WAITLAB_STEP(Exit, "exit");
WAITLAB_STEP(ReadTrace, "read-trace ACTOR [limit COUNT]", uint32_t actor = 0; uint32_t count = 0);
WAITLAB_STEP(Poll, "poll ACTOR [limit COUNT]", uint32_t actor = 0; uint32_t count = 0);
WAITLAB_STEP(Sweep, "sweep");
WAITLAB_STEP(ReadStatistics, "read-stats ACTOR", uint32_t actor = 0);
WAITLAB_STEP(Reset, "reset ACTOR [latest|earliest]", uint32_t actor = 0; bool choice = false);
WAITLAB_STEP(ResetAll, "reset-all");
WAITLAB_STEP(ReadTotals, "read-totals ACTOR", uint32_t actor = 0);
WAITLAB_STEP(ResetTotals, "reset-totals ACTOR", uint32_t actor = 0);
WAITLAB_STEP(Io, "io IO DURATION operations COUNT [leap LEAP]",  // As io_code() packs it.
             uint32_t io = 0; Duration duration; uint32_t count = 0; int64_t leap_ns = 0);
WAITLAB_STEP(FlushIo, "flush-io [no-wait|force]", bool choice = false);
WAITLAB_STEP(ReadIo, "read-io ACTOR", uint32_t actor = 0);
WAITLAB_STEP(ResetIo, "reset-io");
WAITLAB_STEP(Errno, "errno COUNT", uint32_t count = 0);
WAITLAB_STEP(QueryId, "query-id ID", std::optional<int64_t> id = 0);
}  // namespace process

using ProcessStep = std::variant<
    process::Capture, process::Wait, process::Retry, process::Start, process::End, process::Error,
    process::Sleep, process::SafePoint, process::Flush, process::Mark, process::Hook,
    process::Unhook, process::HooksOff, process::HooksOn, process::Restart, process::Exit,
    process::ReadTrace, process::Poll, process::Sweep, process::ReadStatistics, process::Reset,
    process::ResetAll, process::ReadTotals, process::ResetTotals, process::Io, process::FlushIo,
    process::ReadIo, process::ResetIo, process::Errno, process::QueryId>;

// The lines that begin a section.
namespace header {
WAITLAB_STEP(Statement,
             "statement NAME KIND [of STATEMENT] [as LABEL] [on TABLE] [rows ROWS] [id ID]",
             std::string name; uint32_t kind = 0; uint32_t statement = kNobody; std::string table;
             uint32_t rows = 1; std::string label; std::optional<int64_t> id);
WAITLAB_STEP(Client, "client NAME [as TYPE] [copies COPIES]",
             std::string name; uint32_t type = 1; uint32_t copies = 1);
WAITLAB_STEP(Process, "process NAME [as TYPE]", std::string name; uint32_t type = 1);
WAITLAB_STEP(Variant, "variant NAME", std::string name);
}  // namespace header
// clang-format on

using Header = std::variant<header::Statement, header::Client, header::Process, header::Variant>;

#undef WAITLAB_STEP

// The step, if it is of this type. A client's step may be a message.
template <typename Step, typename Variant>
const Step* as(const Variant& step) {
  if constexpr (std::is_same_v<Variant, ClientStep> && std::is_constructible_v<Message, Step> &&
                !std::is_same_v<Step, Message>) {
    return std::get_if<Step>(std::get_if<Message>(&step));
  } else {
    return std::get_if<Step>(&step);
  }
}

template <typename... Steps, typename Variant>
bool is(const Variant& step) {
  return (... || (as<Steps>(step) != nullptr));
}

}  // namespace waitlab::sim
