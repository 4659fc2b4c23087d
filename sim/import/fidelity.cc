// Holds an imported scenario to its trace. It knows nothing of how the scenario was made.
#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "hooks/attribute/markers.h"
#include "hooks/attribute/reference_rule.h"
#include "hooks/trace/duration.h"
#include "sim/check/checker.h"
#include "sim/import/import.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim::import {
namespace {

class AccountBook final : public ChargeSink {
 public:
  AccountBook(const Trace& trace, bool is_exact) {
    is_exact ? void(attribute_by_exact_rule(trace, *this))
             : attribute_by_reference_rule(trace, *this);
  }
  void charge(const BackendTrace& backend, const Row& wait, const Account& account) override {
    accounts_[{&backend, wait.seq}] = account;
  }
  [[nodiscard]] const Account& of(const BackendTrace& backend, const Row& wait) const {
    return accounts_.at({&backend, wait.seq});
  }

 private:
  absl::flat_hash_map<std::pair<const BackendTrace*, int64_t>, Account> accounts_;
};

// Seqs differ between the traces, so a link is told by the kind of marker that it names.
std::string context_of(const BackendTrace& backend, const Row& wait) {
  // Whether a Bind plans its statement afresh is not imported.
  std::string text(scope_name(wait.scope == Scope::kPlan ? Scope::kParse : wait.scope));
  const auto linked = std::ranges::lower_bound(backend.rows, wait.link, {}, &Row::seq);
  if (linked == backend.rows.end() || linked->seq != wait.link) return text;
  return text.append(" of a ").append(marker_name(linked->kind));
}

std::string owner_of(const Account& account, bool with_id, bool with_phase) {
  if (account.bucket != Bucket::kStatement) return std::string(bucket_name(account.bucket));
  std::string text = with_id ? absl::StrCat("query ", account.query_id.value_or(0)) : "a query";
  return with_phase ? text.append(" (").append(phase_name(account.phase)).append(")") : text;
}

struct Side {
  const Trace& trace;
  const BackendTrace& backend;
  const AccountBook& book;
};

std::string compare_backend(const Side& given, const Side& played, Imported::Rows range,
                            const Imported& imported, Fidelity& fidelity) {
  auto twin = played.backend.rows.begin();
  const auto end = played.backend.rows.end();
  const std::span<const Row> rows = given.backend.rows;
  fidelity.left_out_count += std::ranges::count_if(rows.first(range.first), &Row::is_wait) +
                             std::ranges::count_if(rows.subspan(range.end), &Row::is_wait);
  for (const Row& wait : rows.subspan(range.first, range.end - range.first)) {
    if (!wait.is_wait()) continue;
    ++fidelity.wait_count;
    const std::string label = imported.scenario.events.label_of(imported.events[wait.name]);
    const int64_t duration_ns = std::min(wait.value, kDurationNsMax);
    const auto is_same = [&](const Row& it) {
      return played.trace.names[it.name].label() == label &&
             std::max<int64_t>(it.value, 1) == std::max<int64_t>(duration_ns, 1);
    };
    // The model adds reads of its own: as a client connects, and around an interrupt.
    while (twin != end && (!twin->is_wait() ||
                           (is_client_read(played.trace.names[twin->name]) && !is_same(*twin))))
      ++twin;
    const auto difference = [&](const std::string& what) {
      return absl::StrCat("pid ", given.backend.pid, ", seq ", wait.seq, ": ", label, " of ",
                          format_duration(wait.value), " ", what);
    };
    if (twin == end || !is_same(*twin)) return difference("is not played in its place");
    const Row& again = *twin++;
    const Account& account = given.book.of(given.backend, wait);
    const bool has_owner = account.bucket != Bucket::kUnattributed;
    // The exact rule learns an id as a message ends, which the trace may stop short of.
    const bool has_id = account.query_id || account.bucket != Bucket::kStatement;
    if (!has_owner || !has_id) ++fidelity.ownerless_count;
    if (!has_owner) continue;
    const bool has_scope = wait.scope != Scope::kNone && wait.scope != Scope::kWorker;
    const auto describe = [&](const Side& side, const Row& row) {
      const std::string owner = owner_of(side.book.of(side.backend, row), has_id, has_scope);
      return has_scope ? absl::StrCat(owner, " in scope ", context_of(side.backend, row)) : owner;
    };
    if (describe(given, wait) == describe(played, again)) continue;
    return difference(absl::StrCat("belongs to ", describe(given, wait), ", but is played for ",
                                   describe(played, again)));
  }
  const auto is_extra = [&](const Row& it) {
    return it.is_wait() && !is_client_read(played.trace.names[it.name]);
  };
  return std::any_of(twin, end, is_extra)
             ? absl::StrCat("pid ", given.backend.pid, ": more waits are played than it had")
             : "";
}

}  // namespace

Fidelity compare_with_original(const Imported& imported, const Trace& original, Host& host) {
  const Run run = host.play(imported.scenario, {});
  Checker checker(imported.scenario, host.features());
  checker.keeps_trace = true;
  Fidelity fidelity;
  for (const Violation& it : checker.finish(run.history).violations()) {
    fidelity.differences.push_back(absl::StrCat("it fails ", it.property, ": ", it.detail));
  }
  const Recording& recording = checker.traces()[0].judge.recording();
  const AccountBook given(original, original.has_scopes());
  const AccountBook played(recording.trace, original.has_scopes());
  for (uint32_t slot = 0; slot < original.backends.size(); ++slot) {
    const size_t index = std::ranges::find(recording.backends, slot, &Recording::Backend::slot) -
                         recording.backends.begin();
    std::string difference =
        compare_backend({original, original.backends[slot], given},
                        {recording.trace, recording.trace.backends.at(index), played},
                        imported.played[slot], imported, fidelity);
    if (!difference.empty()) fidelity.differences.push_back(std::move(difference));
  }
  return fidelity;
}

}  // namespace waitlab::sim::import
