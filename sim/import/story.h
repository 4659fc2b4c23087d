// What one backend's trace tells: the statements that ran, and the messages that asked for them.
#pragma once

#include <set>

#include "hooks/trace/trace.h"
#include "sim/scenario/scenario.h"

namespace waitlab::sim::import {

// One thing that a statement did.
struct Item {
  enum class Kind : uint8_t { kWait, kCall, kTry, kCommit, kRollback, kFail };

  Kind kind = Kind::kWait;
  Stage stage = Stage::kExecute;
  uint32_t visit = 0;   // The batch, at the send stage; the transaction, at those of its end.
  uint32_t target = 0;  // A wait's name in the trace, or the occurrence that is called.
  int64_t duration_ns = 0;
};

// One statement, from its Parse, if it has one, to the end of its transaction.
struct Occurrence {
  int64_t query_id = 0;
  StatementKind kind = StatementKind::kSelect;
  std::vector<Item> items;
  uint32_t batch_count = 0;  // Executes, or a COPY's CopyData.
  bool is_nested = false;
  bool is_simple = false;
  bool has_own_parse = false;
  bool has_named_portal = false;
  bool ends_transactions = false;  // It commits inside, and so has no part in the last commit.
};

struct Scene {
  enum class Kind : uint8_t {
    kQuery,      // Begins a Query.
    kQueryPart,  // A further statement of it.
    kEmptyQuery,
    kParse,
    kBind,
    kDescribe,  // Of a statement.
    kExecute,
    kSync,
    kFunctionCall,
    kCopyData,
    kCopyDone,
    kCopyFail,
    kPause,
    kInterrupt,
    // The rest are no messages, but what those bring about.
    kShutDown,  // Of a portal's executor.
    kCommit,    // These two: `occurrence` has the waits, unless it is kNobody.
    kAbort,
    kLeaveFailedBlock,
  };

  Kind kind;
  uint32_t occurrence = kNobody;
  NameId event = 0;  // Of an interrupt.
  int64_t duration_ns = 0;
  uint32_t transaction = 0;
};

struct Story {
  std::vector<Occurrence> occurrences;
  std::vector<Scene> scenes;
  // The rows that it tells of. Those outside belong to no request, or to one that is cut off.
  size_t first_row = 0;
  size_t end_row = 0;
};

// What a scenario says although the trace does not, each as a sentence.
using Assumptions = std::set<std::string_view>;

// For a trace with the reference patch's markers only, and for one with ours.
Story read_by_markers(const NameTable& names, std::span<const Row> rows, Assumptions& assumptions);
Story read_by_scopes(const NameTable& names, std::span<const Row> rows, Assumptions& assumptions);

}  // namespace waitlab::sim::import
