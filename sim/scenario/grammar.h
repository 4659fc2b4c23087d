// The scenario language's words and line forms, which the parser and the printer share.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "sim/scenario/scenario.h"

namespace waitlab::sim {

inline constexpr size_t kScenarioLineBytesMax = 4096;
inline constexpr size_t kScenarioLinesMax = 100'000;
inline constexpr size_t kStatementsMax = 20'000;
inline constexpr size_t kActorsMax = 200;
inline constexpr size_t kVariantsMax = 15;
inline constexpr uint32_t kWorkersMax = 4;
inline constexpr uint32_t kNestingMax = 16;
inline constexpr uint32_t kCountMax = 1'000'000;
inline constexpr uint32_t kSeedMax = 999'999'999;
inline constexpr int64_t kDurationNsMax = 3'600'000'000'000;
inline constexpr int64_t kLeapNsMax = int64_t{1} << 62;  // Either way.
inline constexpr uint32_t kFirstPidMax = 2'000'000'000;

inline constexpr std::array<std::string_view, 11> kStageNames = {
    "parse",   "bind",     "plan",   "start",        "execute", "send",
    "cleanup", "deferred", "commit", "after-commit", "abort"};

inline constexpr std::array<std::string_view, 34> kStatementKindNames = {"begin",
                                                                         "commit",
                                                                         "rollback",
                                                                         "savepoint",
                                                                         "release",
                                                                         "rollback-to",
                                                                         "empty",
                                                                         "invalid",
                                                                         "select",
                                                                         "insert",
                                                                         "update",
                                                                         "delete",
                                                                         "returning",
                                                                         "expression",
                                                                         "utility",
                                                                         "do",
                                                                         "call",
                                                                         "copy",
                                                                         "vacuum",
                                                                         "lock",
                                                                         "alter",
                                                                         "listen",
                                                                         "prepare",
                                                                         "execute",
                                                                         "declare",
                                                                         "fetch",
                                                                         "close",
                                                                         "declare-hold",
                                                                         "copy-to",
                                                                         "notify",
                                                                         "standalone",
                                                                         "prepare-transaction",
                                                                         "commit-prepared",
                                                                         "rollback-prepared"};
static_assert(kStatementKindNames.size() ==
              static_cast<size_t>(StatementKind::kRollbackPrepared) + 1);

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
static_assert(kBackendTypeNames[kWalsenderType] == "walsender");
inline constexpr std::array<std::string_view, 3> kIoObjectNames = {"relation", "temp", "wal"};
inline constexpr std::array<std::string_view, 5> kIoContextNames = {"bulkread", "bulkwrite", "init",
                                                                    "normal", "vacuum"};
inline constexpr std::array<std::string_view, 8> kIoOperationNames = {
    "evict", "fsync", "hit", "reuse", "writeback", "extend", "read", "write"};

// Each fault goes by its own name.
inline constexpr std::array<std::string_view, 4> kDecisionNames = {"preempt", "resume", "stale",
                                                                   "spurious"};

inline constexpr std::array<std::string_view, 4> kSampleKeyNames = {"type", "state", "transaction",
                                                                    "query"};
// What a workload is called beside its variants.
inline constexpr std::string_view kBaselineName = "baseline";

// Where a step keeps each field that a form can name; null for those that it lacks.
// clang-format off
#define WAITLAB_FIELDS(X)                                                                       \
  X(uint32_t, event) X(Duration, duration) X(uint32_t, times) X(uint32_t, rows)                 \
  X(uint32_t, count) X(uint32_t, copies) X(KeyRange, keys) X(uint32_t, buffered)                \
  X(uint32_t, cached) X(uint32_t, statement) X(std::vector<uint32_t>, statements)               \
  X(uint32_t, actor) X(uint32_t, kind) X(uint32_t, type) X(uint32_t, io) X(std::string, name)   \
  X(std::string, portal) X(std::string, table) X(std::string, sqlstate) X(uint8_t, choice)      \
  X(std::string, text) X(std::string, series) X(std::vector<int64_t>, lengths)                  \
  X(std::string, label) X(std::optional<int64_t>, id) X(int64_t, leap_ns)
// clang-format on

struct StepFields {
  std::string_view form;
#define WAITLAB_POINTER(Type, name) std::add_pointer_t<Type> name = nullptr;
  WAITLAB_FIELDS(WAITLAB_POINTER)
#undef WAITLAB_POINTER
};

// Of a step or a variant of steps. Write through them only if that is not const.
template <typename Step>
StepFields fields_of(const Step& step) {
  if constexpr (requires { step.index(); }) {
    return std::visit([](const auto& it) { return fields_of(it); }, step);
  } else {
    StepFields fields = {Step::kForm};
#define WAITLAB_POINT(Type, name) \
  if constexpr (requires { step.name; }) fields.name = (Type*)&step.name;  // NOLINT
    WAITLAB_FIELDS(WAITLAB_POINT)
#undef WAITLAB_POINT
    return fields;
  }
}

// The grammar's table: one step of each type that the variant can hold, with its defaults.
template <typename Variant, typename Step = Variant>
std::vector<Variant> blank_steps() {
  if constexpr (requires { Step::kForm; }) {
    return {Step{}};
  } else {
    return []<typename... Steps>(const std::variant<Steps...>&) {
      std::vector<Variant> all;
      (..., std::ranges::copy(blank_steps<Variant, Steps>(), std::back_inserter(all)));
      return all;
    }(Step{});
  }
}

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

Words fault_names();

// Without empty pieces.
Words split(std::string_view text, std::string_view separators);

// The words of a line, without its comment. An event's name may be quoted, as in LWLock:"a b".
Words words_of(std::string_view line);
// An event's label as such a word, and back. Reading throws InputError.
std::string event_word(const std::string& label);
std::string event_label(std::string_view word);

// A form's words in groups: each optional part is one group, and each other word another.
struct Group {
  Words words;
  bool optional = false;
};
std::vector<Group> groups_of(std::string_view form);

}  // namespace waitlab::sim
