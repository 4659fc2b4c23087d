#include "sim/reproducer/charges.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <map>

#include "sim/reproducer/perl.h"
#include "sim/reproducer/stand_ins.h"
#include "sim/search/owner_names.h"

namespace waitlab::sim {
namespace {

struct PredictedTotal {
  int64_t right_ns = 0;
  int64_t wrong_ns = 0;
  bool has_right_wait = false;
  std::set<std::string> owners;  // Of the others.
};

// What the server's function calls an account, once query ids are turned into names.
std::string account_name(const Judge& judge, const Charge& charge) {
  const Scenario& scenario = judge.scenario();
  if (charge.account.bucket != Bucket::kStatement)
    return std::string(bucket_name(charge.account.bucket));
  // A worker runs under its leader's query id.
  const Cause& cause = *judge.cause(charge.backend, charge.row);
  const Request* leader = cause.in_worker ? judge.requests().find(cause.label.owner) : nullptr;
  for (uint32_t index = 0; index < scenario.statements.size(); ++index) {
    const Statement& it = scenario.statements[index];
    if (leader != nullptr ? leader->statement == index
                          : charge.account.query_id == scenario.query_id_of(it))
      return it.name;
  }
  return "";
}

// A portal that never ran has spilt nothing.
bool is_cleanup_of_unrun_portal(const Judge& judge, const Label& label) {
  const Request* owner = judge.requests().find(judge.requests().resolve(label.owner));
  return label.activity == Activity::kPortalCleanup && owner != nullptr && !owner->is_execution;
}

}  // namespace

std::string predicted_charges(const JudgedTrace& trace) {
  const Judge& judge = trace.judge;
  const OwnerNames names(judge);
  std::map<std::array<std::string, 3>, PredictedTotal> totals;
  for (const Charge& charge : trace.reference.charges) {
    const Row& wait = judge.trace().backends[charge.backend].rows[charge.row];
    const Cause& cause = *judge.cause(charge.backend, charge.row);
    const std::string& event = judge.trace().names[wait.name].event;
    if (likeness_of(event) == Likeness::kNone || cause.exiting) continue;
    if (is_cleanup_of_unrun_portal(judge, cause.label)) continue;
    const uint32_t slot = judge.recording().backends[charge.backend].slot;
    PredictedTotal& total = totals[{cause.in_worker ? "a worker" : judge.scenario().slot_name(slot),
                                    account_name(judge, charge), event}];
    const bool is_mistaken =
        charge.judgement == Judgement::kWrong || charge.judgement == Judgement::kUnknown;
    (is_mistaken ? total.wrong_ns : total.right_ns) += wait.value;
    total.has_right_wait |= !is_mistaken;
    if (is_mistaken)
      total.owners.insert((cause.in_worker ? "its leader's " : "") +
                          names.truth(judge.truth(charge.backend, charge.row)));
  }
  std::string charges;
  for (const auto& [key, total] : totals) {
    // Where the length is the server's affair, only a total that should be empty proves anything.
    const bool has_length = likeness_of(key[2]) == Likeness::kEventAndLength;
    if (total.owners.empty() || (!has_length && total.has_right_wait)) continue;
    absl::StrAppendFormat(
        &charges,
        "\t{ process => %s, account => %s, event => %s,\n\t  over_ms => %d / 1e6, owner => %s },\n",
        perl_text(key[0]), perl_text(key[1]), perl_text(key[2]),
        has_length ? total.right_ns + total.wrong_ns / 2 : 0,
        perl_text(absl::StrJoin(total.owners, " or ")));
  }
  return charges;
}

}  // namespace waitlab::sim
