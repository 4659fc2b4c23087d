#include "sim/search/mistakes.h"

#include <absl/strings/str_cat.h>

#include "hooks/trace/duration.h"
#include "sim/search/mistake_case.h"
#include "sim/search/owner_names.h"

namespace waitlab::sim {
namespace {

bool is_mistaken(const Charge& charge) {
  return charge.judgement == Judgement::kWrong || charge.judgement == Judgement::kUnknown;
}

bool is_reference_rules_too(const Charge& charge, const Scorecard& reference) {
  const auto place = [](const Charge& it) { return std::pair(it.backend, it.row); };
  const auto twin = std::ranges::lower_bound(reference.charges, place(charge), {}, place);
  if (twin == reference.charges.end() || place(*twin) != place(charge)) return false;
  const Account& its = twin->account;
  const Account& own = charge.account;
  return is_mistaken(*twin) && its.bucket == own.bucket &&
         (own.bucket != Bucket::kStatement || (its.pid == own.pid && its.seq == own.seq));
}

std::string_view situation_of(const MistakeCase& it) {
  if (it.truth.owner == kIdle) return "idle";
  if (it.truth.owner == kIdleInTransaction) return "idle-in-transaction";
  if (it.owner == nullptr)
    return it.truth.activity == Activity::kInterrupt ? "interrupt" : "background";
  if (it.truth.activity == Activity::kWorker) return "worker";
  if (it.truth.activity == Activity::kPortalCleanup) return "portal-shutdown";
  if (!it.owner->is_execution) return "message";
  if (it.truth.activity == Activity::kAfterCommit) return "after-commit";
  return it.truth.activity == Activity::kAbort ? "abort" : phase_name(it.truth.phase);
}

bool names_true_owner(const Judge& judge, const MistakeCase& it) {
  return it.opener != nullptr && judge.requests().resolve(it.opener->label.owner) == it.truth.owner;
}

std::string_view answer_of(const Judge& judge, const MistakeCase& it) {
  switch (it.bucket) {
    case Bucket::kIdle: return "idle";
    case Bucket::kIdleInTransaction: return "idle-in-transaction";
    case Bucket::kBackground: return "background";
    case Bucket::kUnattributed: return "nobody";
    case Bucket::kNoStatement: return "no-statement";
    case Bucket::kStatement:
    case Bucket::kMessage: break;
  }
  if (it.opener == nullptr) return "no-marker";
  if (it.opener->nesting != Nesting::kTopLevel) return "inner-statement";
  if (names_true_owner(judge, it)) return "wrong-account-of-owner";
  if (!it.opener->label.owner.is_request()) return "marker-of-no-request";
  return it.charged_ahead ? "later-request" : "earlier-request";
}

std::string describe(const Judge& judge, const Charge& charge, const MistakeCase& it) {
  const OwnerNames names(judge);
  const BackendTrace& backend = judge.trace().backends[charge.backend];
  const std::string truth = names.truth(judge.truth(charge.backend, charge.row));
  std::string answer = names.account(charge.account);
  if (answer == truth || answer == names.owner(it.truth.owner)) {
    answer = names_true_owner(judge, it) ? "the wrong kind of account of " + answer
                                         : "another " + answer;
  }
  return absl::StrCat(judge.scenario().slot_name(judge.recording().backends[charge.backend].slot),
                      " waits ", format_duration(it.duration_ns), " on ",
                      judge.trace().names[backend.rows[charge.row].name].label(),
                      ". The true owner is ", truth, ", but the rule says ", answer, ".");
}

}  // namespace

std::vector<Mistake> mistakes_of(const Scorecard& card, const JudgedTrace& trace,
                                 const History& history) {
  const Judge& judge = trace.judge;
  std::vector<Mistake> mistakes;
  for (const Charge& charge : card.charges) {
    if (!is_mistaken(charge)) continue;
    const MistakeCase it = examine(judge, history, charge);
    const bool is_inherited = is_reference_rules_too(charge, trace.reference);
    // The reference rule is the patch's, which never meets such a wait.
    if (is_inherited && (!it.is_recorded_by_patch || it.is_beside_false_idle)) continue;

    Mistake found;
    if (const CataloguedKind* kind = is_inherited ? catalogued_kind(it) : nullptr) {
      found = {kind->name, kind->known};
    } else {
      found.name.append(situation_of(it)).append("-to-").append(answer_of(judge, it));
    }
    found.is_typical = is_typical(it, found.name, found.known);
    const auto same = std::ranges::find(mistakes, found.name, &Mistake::name);
    if (same != mistakes.end() && (same->is_typical || !found.is_typical)) continue;
    found.summary = describe(judge, charge, it);
    (same != mistakes.end() ? *same : mistakes.emplace_back()) = std::move(found);
  }
  return mistakes;
}

}  // namespace waitlab::sim
