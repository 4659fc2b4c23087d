#include "sim/campaign/owner_names.h"

#include <algorithm>
#include <map>

#include "sim/scenario/print.h"
#include "sim/server/backend.h"

namespace waitlab::sim {
namespace {

std::string with_phase(std::string name, Phase phase) {
  if (phase == Phase::kNone || phase == Phase::kStatement) return name;
  return name.append(" (").append(phase_name(phase)).append(")");
}

}  // namespace

OwnerNames::OwnerNames(const Scenario& scenario, const Run& run, const Judge& judge)
    : scenario_(scenario),
      history_(run.history),
      judge_(judge),
      ordinals_(history_.requests.size()) {
  std::map<std::pair<uint32_t, uint32_t>, std::vector<OwnerId>> executions;
  for (OwnerId id = kFirstRequest; id < history_.requests.size(); ++id) {
    const Request& request = history_.requests[id];
    if (request.is_execution) executions[{request.slot, request.statement}].push_back(id);
  }
  for (const auto& [key, ids] : executions) {
    for (uint32_t i = 0; ids.size() > 1 && i < ids.size(); ++i) ordinals_[ids[i]] = i + 1;
  }
  for (const Statement& statement : scenario.statements) {
    query_ids_.push_back(query_id_of(scenario, statement));
  }
}

std::string OwnerNames::owner(OwnerId id) const {
  id = history_.resolve(id);
  if (id < kFirstRequest) {
    constexpr std::array kBuckets = {Bucket::kBackground, Bucket::kIdle,
                                     Bucket::kIdleInTransaction};
    return std::string(bucket_name(kBuckets[id]));
  }
  const Request& request = history_.requests[id];
  if (!request.is_execution)
    return '[' + print_step(scenario_, Section::kClient, *request.message) + ']';
  const std::string& name = scenario_.statements[request.statement].name;
  return ordinals_[id] == 0 ? name : name + '#' + std::to_string(ordinals_[id]);
}

std::string OwnerNames::truth(Label label) const {
  return with_phase(owner(label.owner), label.phase);
}

std::string OwnerNames::account(const Account& account) const {
  const Call* opener = judge_.opener(account);
  if (opener == nullptr) {
    const std::string_view bucket = bucket_name(account.bucket);
    return bucket.empty() ? "seq " + std::to_string(account.seq) : std::string(bucket);
  }
  if (opener->nesting == Nesting::kTopLevel || account.phase >= Phase::kParse) {
    return with_phase(owner(opener->label.owner), account.phase);
  }
  constexpr std::array kKinds = {"", "nested ", "trigger's ", "worker's "};
  const std::string name = statement_with(opener->signal.query_id);
  return kKinds[static_cast<size_t>(opener->nesting)] + (name.empty() ? "statement" : name);
}

std::string OwnerNames::statement_with(int64_t query_id) const {
  const auto found = std::find(query_ids_.begin(), query_ids_.end(), query_id);
  return query_id == 0 || found == query_ids_.end()
             ? ""
             : scenario_.statements[found - query_ids_.begin()].name;
}

}  // namespace waitlab::sim
