#include "sim/check/exact_limits.h"

namespace waitlab::sim {
namespace {

constexpr size_t kListedPortalsMax = 64;
constexpr size_t kListedStatementsMax = 256;

size_t portal_count(const Scenario& scenario, const std::vector<Request>& requests, Tick began) {
  return std::ranges::count_if(requests, [&](const Request& it) {
    return it.transaction.began == began && is<message::Bind>(*it.message) &&
           it.statement != kNobody &&
           scenario.statements[it.statement].kind != StatementKind::kEmpty;
  });
}

}  // namespace

bool may_have_unlisted_statements(const std::vector<Request>& requests) {
  const size_t named_count = std::ranges::count_if(requests, [](const Request& it) {
    const auto* parse = as<message::Parse>(*it.message);
    return parse != nullptr && !parse->name.empty();
  });
  // The unnamed statement takes one place, however often it is parsed.
  return named_count + 1 > kListedStatementsMax;
}

bool may_have_unlisted_portals(const std::vector<Request>& requests) {
  Tick began = kNeverTick;
  size_t count = 0;
  for (const Request& it : requests) {
    if (!is<message::Bind>(*it.message)) continue;
    count = it.transaction.began == began ? count + 1 : 1;
    began = it.transaction.began;
    if (count > kListedPortalsMax) return true;
  }
  return false;
}

const char* limit_of_exact_rule(const Judge& judge, const Charge& charge) {
  const Label label = judge.cause(charge.backend, charge.row)->label;
  if (!label.owner.is_request()) return nullptr;
  const Row& wait = judge.trace().backends[charge.backend].rows[charge.row];
  if (label.phase != Phase::kExecute && judge.trace().names[wait.name].event == "ClientWrite") {
    return "a ClientWrite outside any execution has no one owner";
  }
  const std::vector<Request>& requests = judge.requests().of_slot(label.owner.slot);
  const Request& part = *judge.requests().find(label.owner);
  const bool is_parse = is<message::Parse>(*part.message);
  if (is_parse && may_have_unlisted_statements(requests)) {
    return "a session has prepared over 256 statements";
  }
  const bool never_runs = part.part_of == label.owner;
  for (const Request& it : requests) {
    // A Parse may be bound in any transaction, and no record says what an unlisted portal is of.
    const bool may_be_of_it = it.statement == part.statement || (never_runs && &it > &part);
    const bool matters =
        &it == &part || (is_parse && is<message::Bind>(*it.message) && may_be_of_it);
    if (matters &&
        portal_count(judge.scenario(), requests, it.transaction.began) > kListedPortalsMax) {
      return "a transaction has bound over 64 portals";
    }
  }
  return nullptr;
}

}  // namespace waitlab::sim
