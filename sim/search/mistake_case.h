// The facts about one wrong answer that decide what kind of mistake it is.
#pragma once

#include "sim/check/judge.h"
#include "sim/history/history.h"

namespace waitlab::sim {

// What the truth, the rule's answer and the markers around the wait were.
struct MistakeCase {
  Label truth;  // With the phase that the backend was in, even if nothing came to be executed.
  const Request* owner = nullptr;  // Null for the background and the idle.
  const Cause* wait = nullptr;
  Bucket bucket = Bucket::kStatement;
  const Cause* opener = nullptr;
  const Request* opened_in =
      nullptr;                 // The message, or the simple statement, that wrote the opener.
  bool charged_ahead = false;  // The opener comes after the wait.
  RecordKind marker_before = RecordKind::kWait;  // The last at depth 0.
  bool is_client_wait = false;
  int64_t duration_ns = 0;
  RecordKind fence_before = RecordKind::kWait;
  RecordKind fence_after = RecordKind::kWait;
  bool owner_has_marker = false;             // Its owner had written a start marker by then.
  Phase nested_marker_phase = Phase::kNone;  // In which the last marker came, if that is nested.
  // Its transaction has failed since the last marker, and no TxnAbort has said so.
  bool follows_unmarked_error = false;
  // A fence next to it is an idle marker of a busy backend. That takes a stated ClientRead, for a
  // server reads in the middle of its work only in a COPY, where it writes no such marker.
  bool is_beside_false_idle = false;
  // Not before a session's first parse analysis, nor as it exits.
  bool is_recorded_by_patch = true;
};

MistakeCase examine(const Judge& judge, const History& history, const Charge& charge);

struct CataloguedKind {
  const char* name;
  const char* known;
  bool (*fits)(const MistakeCase&);
};

// For a mistake of the reference rule's. Null if docs/ambiguities.md has no such kind.
const CataloguedKind* catalogued_kind(const MistakeCase& it);

// Whether the case shows its cause in the form that a person would expect to be shown.
bool is_typical(const MistakeCase& it, std::string_view name, std::string_view known);

}  // namespace waitlab::sim
