#include "sim/reproducer/charges.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <map>

#include "sim/reproducer/perl.h"
#include "sim/reproducer/stand_ins.h"
#include "sim/search/owner_names.h"

namespace waitlab::sim {
namespace {

struct Waits {
  void add(int64_t length_ns) {
    ++count;
    ns += length_ns;
  }

  int64_t count = 0;
  int64_t ns = 0;
};

struct PredictedTotal {
  Waits charged;
  Waits own;                           // What it would hold under a rule that makes no mistake.
  std::set<std::string> other_owners;  // Of the waits that it holds by mistake.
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

// The same for the account that the wait belongs in.
std::string true_account_name(const Judge& judge, const OwnerNames& names, Owner owner) {
  if (!owner.is_request()) return names.owner(owner);
  const Request* request = judge.requests().find(judge.requests().resolve(owner));
  if (request == nullptr || request->statement == kNobody) return "";
  return judge.scenario().statements[request->statement].name;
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
    const std::string process = cause.in_worker ? "a worker" : judge.scenario().slot_name(slot);
    PredictedTotal& total = totals[{process, account_name(judge, charge), event}];
    total.charged.add(wait.value);
    if (charge.judgement == Judgement::kRight || charge.judgement == Judgement::kUnjudged) {
      total.own.add(wait.value);
      continue;
    }
    const Label truth = judge.truth(charge.backend, charge.row);
    total.other_owners.insert((cause.in_worker ? "its leader's " : "") + names.truth(truth));
    // A worker's wait belongs in its leader's total, which is in another process.
    if (!cause.in_worker)
      totals[{process, true_account_name(judge, names, truth.owner), event}].own.add(wait.value);
  }
  std::string charges;
  for (const auto& [key, total] : totals) {
    const auto& [process, account, event] = key;
    // Where the length is the server's affair, only a total that should be empty proves anything.
    const bool has_length = likeness_of(event) == Likeness::kEventAndLength;
    const bool shows_mistake = has_length ? total.charged.ns > total.own.ns : total.own.count == 0;
    if (!shows_mistake) continue;
    // A busy machine makes a sleep longer, but never makes two of it.
    const bool has_count = event == "PgSleep" && total.charged.count > total.own.count;
    absl::StrAppendFormat(&charges,
                          "\t{ process => %s, account => %s, event => %s,\n"
                          "\t  over_ms => %d / 1e6, over_calls => %d, owner => %s },\n",
                          perl_text(process), perl_text(account), perl_text(event),
                          has_length ? (total.own.ns + total.charged.ns) / 2 : 0,
                          has_count ? total.own.count : 0,
                          perl_text(absl::StrJoin(total.other_owners, " or ")));
  }
  return charges;
}

}  // namespace waitlab::sim
