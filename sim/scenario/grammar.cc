#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

using enum Section;
constexpr Form kForms[] = {
    {kTop, Verb::kStatementHeader, "statement NAME KIND [of STATEMENT] [on TABLE] [rows ROWS]"},
    {kTop, Verb::kClientHeader, "client NAME [as TYPE] [copies COPIES]"},
    {kTop, Verb::kProcessHeader, "process NAME [as TYPE]"},
    {kTop, Verb::kVariantHeader, "variant NAME"},

    {kStatement, Verb::kCpu, "STAGE cpu DURATION"},
    {kStatement, Verb::kFail, "STAGE fail [SQLSTATE]"},
    {kStatement, Verb::kCall, "STAGE call STATEMENT [times TIMES]"},
    {kStatement, Verb::kTry, "STAGE try STATEMENT"},
    {kStatement, Verb::kCommit, "STAGE commit"},
    {kStatement, Verb::kRollback, "STAGE rollback"},
    {kStatement, Verb::kParallel, "STAGE parallel STATEMENT [workers TIMES]"},
    {kStatement, Verb::kLockRow, "STAGE lock-row NAME KEYS [rows TIMES] [cpu DURATION]"},
    {kStatement, Verb::kRead, "STAGE read [times TIMES] [buffered BUFFERED] [cached CACHED]"},
    {kStatement, Verb::kTruncate, "STAGE truncate DURATION"},
    {kStatement, Verb::kCapture, "STAGE capture off|stats|trace"},
    {kStatement, Verb::kWait, "STAGE EVENT DURATION [times TIMES]"},

    {kClient, Verb::kQuery, "query STATEMENTS"},
    {kClient, Verb::kParse, "parse NAME STATEMENT"},
    {kClient, Verb::kParse, "parse STATEMENT"},
    {kClient, Verb::kBind, "bind [NAME] [as PORTAL]"},
    {kClient, Verb::kDescribePortal, "describe [PORTAL]"},
    {kClient, Verb::kDescribeStatement, "describe-statement [NAME]"},
    {kClient, Verb::kExecute, "execute [PORTAL] [rows COUNT]"},
    {kClient, Verb::kClosePortal, "close [PORTAL]"},
    {kClient, Verb::kCloseStatement, "close-statement [NAME]"},
    {kClient, Verb::kSync, "sync"},
    {kClient, Verb::kFlush, "flush"},
    {kClient, Verb::kCopyData, "copy-data"},
    {kClient, Verb::kCopyDone, "copy-done"},
    {kClient, Verb::kPause, "pause DURATION"},
    {kClient, Verb::kSplit, "split DURATION"},
    {kClient, Verb::kNotify, "notify"},
    {kClient, Verb::kCatchUp, "catch-up [EVENT DURATION] [times TIMES]"},
    {kClient, Verb::kStatementTimeout, "statement-timeout DURATION"},
    {kClient, Verb::kLockTimeout, "lock-timeout DURATION"},
    {kClient, Verb::kObserve, "observe"},
    {kClient, Verb::kRun, "run STATEMENT [times TIMES]"},
    {kClient, Verb::kRepeat, "repeat [every DURATION]"},

    {kProcess, Verb::kCapture, "capture off|stats|trace"},
    {kProcess, Verb::kWait, "wait EVENT DURATION [times TIMES]"},
    {kProcess, Verb::kRetry, "retry EVENT DURATION [times TIMES]"},
    {kProcess, Verb::kStart, "start EVENT"},
    {kProcess, Verb::kEnd, "end"},
    {kProcess, Verb::kError, "error"},
    {kProcess, Verb::kSleep, "sleep DURATION"},
    {kProcess, Verb::kSafePoint, "safe-point"},
    {kProcess, Verb::kFlushWaits, "flush"},
    {kProcess, Verb::kMark, "mark query|executor|utility|commit|prepare|abort"},
    {kProcess, Verb::kHook,
     "hook polite|waits|clobbers-errno|throws-in-begin|throws-in-end|drops-begin|drops-end"},
    {kProcess, Verb::kUnhook, "unhook"},
    {kProcess, Verb::kHooksOff, "hooks-off"},
    {kProcess, Verb::kHooksOn, "hooks-on"},
    {kProcess, Verb::kRestart, "restart [new-pid|same-pid]"},
    {kProcess, Verb::kExit, "exit"},
    {kProcess, Verb::kReadTrace, "read-trace ACTOR [limit COUNT]"},
    {kProcess, Verb::kPoll, "poll ACTOR [limit COUNT]"},
    {kProcess, Verb::kSweep, "sweep"},
    {kProcess, Verb::kReadStatistics, "read-stats ACTOR"},
    {kProcess, Verb::kReset, "reset ACTOR [latest|earliest]"},
    {kProcess, Verb::kResetAll, "reset-all"},
    {kProcess, Verb::kReadTotals, "read-totals ACTOR"},
    {kProcess, Verb::kResetTotals, "reset-totals ACTOR"},
    {kProcess, Verb::kIo, "io IO DURATION operations COUNT"},
    {kProcess, Verb::kFlushIo, "flush-io [no-wait|force]"},
    {kProcess, Verb::kReadIo, "read-io ACTOR"},
    {kProcess, Verb::kResetIo, "reset-io"},
};

}  // namespace

std::span<const Form> forms() { return kForms; }

std::span<const Setting> settings() {
  constexpr auto for_workloads = [](Setting setting) {
    setting.needs_workload = true;
    return setting;
  };
  static constexpr Setting kSettings[] = {
      // It is printed first, because a workload begins with it.
      {.name = "run-for", .duration = &Settings::run_for, .is_fixed = true},
      {.name = "server", .number = &Settings::server_version, .min = 15, .max = 18},
      {.name = "capture", .number = &Settings::capture, .words = "off|stats|trace"},
      {.name = "query-ids", .number = &Settings::query_ids, .words = "off|on"},
      {.name = "ring", .number = &Settings::ring_records, .min = 1, .max = 1 << 20},
      {.name = "tranches", .number = &Settings::max_tranches, .min = 1, .max = 65534},
      {.name = "io-buckets", .number = &Settings::io_buckets, .min = 2, .max = 32},
      {.name = "memory", .number = &Settings::weak_memory, .words = "sequential|weak"},
      {.name = "deadlock-timeout", .duration = &Settings::deadlock_timeout},
      {.name = "wal-write", .duration = &Settings::wal_write},
      {.name = "wal-sync", .duration = &Settings::wal_sync},
      {.name = "synchronous-commit", .number = &Settings::synchronous_commit, .words = "off|on"},
      {.name = "disk-read", .duration = &Settings::disk_read},
      {.name = "cached-read", .duration = &Settings::cached_read},
      {.name = "file-truncate", .duration = &Settings::file_truncate},
      for_workloads({.name = "round-trip", .duration = &Settings::round_trip}),
      for_workloads({.name = "slow-over", .duration = &Settings::slow_over, .is_fixed = true}),
      for_workloads(
          {.name = "sample-every", .duration = &Settings::sample_every, .is_fixed = true}),
      for_workloads({.name = "poll-every", .duration = &Settings::poll_every, .is_fixed = true}),
      for_workloads({.name = "cpu-quota", .duration = &Settings::cpu_quota, .is_fixed = true}),
      for_workloads(
          {.name = "disk-channels", .number = &Settings::disk_channels, .min = 1, .max = 256}),
      for_workloads({.name = "disk-rivals", .number = &Settings::disk_rivals, .max = 4096}),
      for_workloads({.name = "disk-stall", .duration = &Settings::disk_stall}),
      for_workloads({.name = "disk-stall-every", .duration = &Settings::disk_stall_every}),
  };
  return kSettings;
}

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (size_t begin = text.find_first_not_of(separators); begin != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, begin);
    words.push_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(separators, end);
  }
  return words;
}

std::vector<Group> groups_of(std::string_view pattern) {
  std::vector<Group> groups;
  bool inside_brackets = false;
  for (std::string_view word : split(pattern, " ")) {
    if (!inside_brackets) groups.push_back({.optional = word.starts_with('[')});
    if (word.starts_with('[')) word.remove_prefix(1);
    inside_brackets = groups.back().optional && !word.ends_with(']');
    if (word.ends_with(']')) word.remove_suffix(1);
    groups.back().words.push_back(word);
  }
  return groups;
}

}  // namespace waitlab::sim
