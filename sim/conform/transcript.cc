#include "sim/conform/transcript.h"

#include <algorithm>

namespace waitlab::sim {
namespace {

bool awaits_a_boundary(Scope scope) {
  return scope == Scope::kParse || scope == Scope::kPlan || scope == Scope::kCommit;
}

// A wake-up without input splits a read. The model, like the server, splits a lock wait at
// deadlock_timeout, where pg_waitlab joins the two.
bool may_be_split(std::string_view line) {
  return line.starts_with("Client:") || line.starts_with("Lock:relation ") ||
         line.starts_with("Lock:transactionid ") || line.starts_with("Lock:tuple ") ||
         line.starts_with("Lock:frozenid ");
}

std::string marker_text(const Row& row) {
  std::string text(marker_name(row.kind));
  if (row.value != 0) text += " query " + std::to_string(row.value);
  if (row.depth != 0) text += " depth " + std::to_string(row.depth);
  return text;
}

std::string context_text(const Transcript& transcript, const BackendTrace& backend,
                         const Row& row) {
  const std::string text = " (" + std::string(scope_name(row.scope));
  if (row.link == kNoLink) return text + ')';
  if (row.link == row.seq) return text + " of itself)";
  const std::optional<size_t> line = line_of(transcript, backend, row.link);
  return text + (line ? " of line " + std::to_string(*line + 1) : " of a missing line") + ')';
}

}  // namespace

std::optional<size_t> line_of(const Transcript& transcript, const BackendTrace& backend,
                              int64_t seq) {
  const auto seq_of = [&](size_t row) { return backend.rows[row].seq; };
  const auto found = std::ranges::lower_bound(transcript.rows, seq, {}, seq_of);
  if (found == transcript.rows.end() || seq_of(*found) != seq) return std::nullopt;
  return found - transcript.rows.begin();
}

Transcript transcribe(const Trace& trace, const BackendTrace& backend, const WaitNamer& name_wait,
                      const std::function<std::string(int64_t)>& leaders_line) {
  Transcript transcript;
  bool owes_boundary = false;
  bool is_starting = leaders_line != nullptr;
  for (size_t index = 0; index < backend.rows.size(); ++index) {
    const Row& row = backend.rows[index];
    const EventName& name = trace.names[row.name];
    std::optional<std::string> text = row.is_wait() ? name_wait(name) : marker_text(row);
    if (row.kind == RecordKind::kWorkerStart && leaders_line) {
      text = "WorkerStart for " + leaders_line(row.value);
      is_starting = false;
    }
    if (!text || is_starting || (row.kind == RecordKind::kMessageEnd && !owes_boundary)) continue;
    owes_boundary = !is_boundary(row.kind) && (owes_boundary || awaits_a_boundary(row.scope));
    *text += context_text(transcript, backend, row);
    if (may_be_split(*text) && !transcript.lines.empty() && transcript.lines.back() == *text) {
      continue;
    }
    transcript.lines.push_back(*text);
    transcript.rows.push_back(index);
  }
  return transcript;
}

std::string first_difference(const std::vector<std::string>& model,
                             const std::vector<std::string>& server) {
  constexpr size_t kContextLines = 3;
  constexpr size_t kDifferingLinesMax = 4;
  if (model == server) return "";
  const size_t first = std::ranges::mismatch(model, server).in1 - model.begin();
  size_t common_end = 0;
  while (first + common_end < std::min(model.size(), server.size()) &&
         model[model.size() - 1 - common_end] == server[server.size() - 1 - common_end]) {
    ++common_end;
  }
  std::string diff;
  const auto show = [&](const char* side, const auto& lines, size_t begin, size_t end) {
    for (size_t line = begin; line < std::min(end, begin + kDifferingLinesMax); ++line) {
      diff += side + std::to_string(line + 1) + ' ' + lines[line] + '\n';
    }
  };
  show("         ", model, first - std::min(first, kContextLines), first);
  show("- model  ", model, first, model.size() - common_end);
  show("+ server ", server, first, server.size() - common_end);
  return diff;
}

}  // namespace waitlab::sim
