#include "sim/search/owner_names.h"

#include "sim/scenario/print.h"

namespace waitlab::sim {
namespace {

std::string with_phase(std::string name, Phase phase) {
  if (phase == Phase::kNone || phase == Phase::kStatement) return name;
  return name.append(" (").append(phase_name(phase)).append(")");
}

}  // namespace

OwnerNames::OwnerNames(const Judge& judge) : judge_(judge) {
  for (uint32_t slot = 0; !judge.scenario().is_workload() && slot < judge.scenario().actors.size();
       ++slot) {
    absl::flat_hash_map<uint32_t, std::vector<const Request*>> by_statement;
    for (const Request& request : judge.requests().of_slot(slot)) {
      if (request.is_execution) by_statement[request.statement].push_back(&request);
    }
    for (const auto& [statement, all] : by_statement) {
      for (uint32_t i = 0; all.size() > 1 && i < all.size(); ++i) ordinals_[all[i]] = i + 1;
    }
  }
}

std::string OwnerNames::owner(Owner id) const {
  constexpr std::array kBuckets = {Bucket::kBackground, Bucket::kIdle, Bucket::kIdleInTransaction};
  if (!id.is_request()) return std::string(bucket_name(kBuckets[id.number]));
  const Request* request = judge_.requests().find(judge_.requests().resolve(id));
  if (request == nullptr) return "<not judged>";
  if (!request->is_execution) return '[' + print_step(judge_.scenario(), *request->message) + ']';
  const std::string& name = judge_.scenario().statements[request->statement].name;
  return ordinals_.contains(request) ? name + '#' + std::to_string(ordinals_.at(request)) : name;
}

std::string OwnerNames::truth(Label label) const {
  return with_phase(owner(label.owner), label.phase);
}

std::string OwnerNames::account(const Account& account) const {
  const Cause* opener = judge_.opener(account);
  if (opener == nullptr) {
    const std::string_view bucket = bucket_name(account.bucket);
    return bucket.empty() ? "seq " + std::to_string(account.seq) : std::string(bucket);
  }
  if (opener->nesting == Nesting::kTopLevel || account.phase >= Phase::kParse) {
    return with_phase(owner(opener->label.owner), account.phase);
  }
  constexpr std::array kKinds = {"", "nested ", "trigger's ", "worker's "};
  std::string name = "statement";
  for (const Statement& it : judge_.scenario().statements) {
    if (account.query_id != 0 && account.query_id == judge_.scenario().query_id_of(it))
      name = it.name;
  }
  return kKinds[static_cast<size_t>(opener->nesting)] + name;
}

}  // namespace waitlab::sim
