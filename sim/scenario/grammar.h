// The scenario language's words and line forms, which the parser and the printer share.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "sim/scenario/scenario.h"

namespace waitlab::sim {

inline constexpr size_t kScenarioBytesMax = size_t{4} << 20;
inline constexpr size_t kScenarioLineBytesMax = 4096;
inline constexpr size_t kScenarioLinesMax = 100'000;
inline constexpr size_t kStatementsMax = 1000;
inline constexpr size_t kActorsMax = 200;
inline constexpr size_t kVariantsMax = 15;
inline constexpr uint32_t kWorkersMax = 4;
inline constexpr uint32_t kNestingMax = 16;
inline constexpr uint32_t kCountMax = 1'000'000;
inline constexpr int64_t kDurationNsMax = 3'600'000'000'000;

inline constexpr std::array<std::string_view, 11> kStageNames = {
    "parse",   "bind",     "plan",   "start",        "execute", "send",
    "cleanup", "deferred", "commit", "after-commit", "abort"};

inline constexpr std::array<std::string_view, 27> kStatementKindNames = {
    "begin",   "commit",  "rollback", "savepoint", "release", "rollback-to", "empty",
    "invalid", "select",  "insert",   "update",    "delete",  "returning",   "expression",
    "utility", "do",      "call",     "copy",      "vacuum",  "lock",        "alter",
    "listen",  "prepare", "execute",  "declare",   "fetch",   "close"};
static_assert(kStatementKindNames.size() == static_cast<size_t>(StatementKind::kClose) + 1);

inline constexpr std::array<std::string_view, 18> kBackendTypeNames = {
    "invalid",           "client-backend",
    "dead-end",          "autovacuum-launcher",
    "autovacuum-worker", "background-worker",
    "walsender",         "slotsync-worker",
    "standalone",        "archiver",
    "background-writer", "checkpointer",
    "io-worker",         "startup",
    "walreceiver",       "walsummarizer",
    "walwriter",         "logger"};
inline constexpr std::array<std::string_view, 3> kIoObjectNames = {"relation", "temp", "wal"};
inline constexpr std::array<std::string_view, 5> kIoContextNames = {"bulkread", "bulkwrite", "init",
                                                                    "normal", "vacuum"};
inline constexpr std::array<std::string_view, 8> kIoOperationNames = {
    "evict", "fsync", "hit", "reuse", "writeback", "extend", "read", "write"};

inline constexpr std::array<std::string_view, kDecisionCount> kDecisionNames = {
    "preempt", "resume", "stale", "signal", "kill", "refuse", "stall", "rewind"};

inline constexpr std::array<std::string_view, 4> kSampleKeyNames = {"type", "state", "transaction",
                                                                    "query"};
// What a workload is called beside its variants.
inline constexpr std::string_view kBaselineName = "baseline";

enum class Section : uint8_t { kTop, kStatement, kClient, kProcess };

// A line's form. Lower-case words stand for themselves, a|b sets Step::option, [ ] is optional, and
// each upper-case word fills one field of a Step.
struct Form {
  Section section;
  Verb verb;
  std::string_view pattern;
};
std::span<const Form> forms();

// A line that sets one of the Settings: to a number, a duration or one of some words.
struct Setting {
  std::string_view name;
  uint32_t Settings::*number = nullptr;
  uint32_t min = 0;
  uint32_t max = 0;
  std::string_view words;  // a|b, standing for 0 and 1.
  Duration Settings::*duration = nullptr;
  bool is_fixed = false;  // A duration that cannot be random.
  bool needs_workload = false;
};
std::span<const Setting> settings();

using Words = std::vector<std::string_view>;

// Without empty pieces.
Words split(std::string_view text, std::string_view separators);

// A pattern's words in groups: each optional part is one group, and each other word another.
struct Group {
  Words words;
  bool optional = false;
};
std::vector<Group> groups_of(std::string_view pattern);

}  // namespace waitlab::sim
