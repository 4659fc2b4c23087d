#include "sim/check/judge.h"

#include "hooks/attribute/reference_rule.h"
#include "sim/scenario/profiles.h"

namespace waitlab::sim {
namespace {

template <typename Accept>
class CallbackSink final : public ChargeSink {
 public:
  explicit CallbackSink(Accept accept) : accept_(accept) {}
  void charge(const BackendTrace& backend, const Row& wait, const Account& account) override {
    accept_(backend, wait, account);
  }

 private:
  Accept accept_;
};

bool has_marker(const Account& account) {
  return account.bucket == Bucket::kStatement || account.bucket == Bucket::kMessage;
}

}  // namespace

NamedRule reference_rule() {
  return {"reference", Standard::kReference, attribute_by_reference_rule};
}

NamedRule exact_rule() { return {"exact", Standard::kExact, attribute_by_exact_rule}; }

Judge::Judge(const Scenario& scenario, const Requests& requests, Recording recording)
    : scenario_(&scenario), requests_(&requests), recording_(std::move(recording)) {
  WAITLAB_CHECK(recording_.backends.size() == trace().backends.size());
}

Label Judge::truth(size_t backend, size_t row) const {
  Label label = cause(backend, row)->label;
  label.owner = requests_->resolve(label.owner);
  const Request* request = requests_->find(label.owner);
  if (request == nullptr || !request->is_execution) label.phase = Phase::kNone;
  return label;
}

size_t Judge::backend_of(int32_t pid) const {
  const std::vector<BackendTrace>& backends = trace().backends;
  const auto found = std::ranges::lower_bound(backends, pid, {}, &BackendTrace::pid);
  return found != backends.end() && found->pid == pid ? found - backends.begin() : backends.size();
}

size_t Judge::row_of(size_t backend, int64_t seq) const {
  const std::vector<Row>& rows = trace().backends[backend].rows;
  // Where nothing was lost, the seq says where the row is.
  const uint64_t offset = rows.empty() ? 0 : uint64_t(seq) - uint64_t(rows[0].seq);
  if (offset < rows.size() && rows[offset].seq == seq) return offset;
  const auto found = std::ranges::lower_bound(rows, seq, {}, &Row::seq);
  return found != rows.end() && found->seq == seq ? found - rows.begin() : rows.size();
}

const Cause* Judge::opener(const Account& account) const {
  const size_t backend = backend_of(account.pid);
  if (!has_marker(account) || backend == trace().backends.size()) return nullptr;
  const size_t row = row_of(backend, account.seq);
  if (row < trace().backends[backend].rows.size()) return cause(backend, row);
  const auto& lost = recording_.backends[backend].lost_markers;
  const auto found =
      std::ranges::lower_bound(lost, account.seq, {}, [](auto& it) { return it.first; });
  return found != lost.end() && found->first == account.seq ? &found->second : nullptr;
}

// Whether it may name a marker that was written, though nothing is known about that one.
bool Judge::names_lost_marker(const Account& account) const {
  const size_t backend = backend_of(account.pid);
  if (!has_marker(account) || backend == trace().backends.size() || opener(account) != nullptr)
    return false;
  const std::vector<Row>& rows = trace().backends[backend].rows;
  const auto& lost = recording_.backends[backend].lost_markers;
  const bool is_among_known =
      !lost.empty() && lost[0].first < account.seq && !scenario_->is_workload();
  return account.seq >= int64_t(scenario_->settings.first_position) && !rows.empty() &&
         account.seq < rows.back().seq && !is_among_known;
}

std::string Judge::wait_text(const Charge& charge) const {
  const BackendTrace& backend = trace().backends[charge.backend];
  const Row& wait = backend.rows[charge.row];
  return trace().names[wait.name].label() + " (pid " + std::to_string(backend.pid) + ", seq " +
         std::to_string(wait.seq) + ")";
}

bool Judge::is_right_by_reference(const Account& account, Label truth) const {
  if (account.bucket == Bucket::kIdle) return !truth.owner.is_request();
  if (account.bucket == Bucket::kNoStatement) {
    return truth.owner.is_request() && requests_->find(truth.owner)->marker_count == 0;
  }
  const Cause* marker = opener(account);
  return marker != nullptr && marker->nesting == Nesting::kTopLevel &&
         requests_->resolve(marker->label.owner) == truth.owner;
}

bool Judge::is_right_exactly(const Account& account, Label truth) const {
  if (account.bucket == Bucket::kBackground) return truth.owner == kBackground;
  if (account.bucket == Bucket::kIdle) return truth.owner == kIdle;
  if (account.bucket == Bucket::kIdleInTransaction) return truth.owner == kIdleInTransaction;
  const Cause* marker = opener(account);
  const Request* owner = requests_->find(truth.owner);
  if (marker == nullptr || owner == nullptr ||
      requests_->resolve(marker->label.owner) != truth.owner || account.phase != truth.phase ||
      owner->is_execution != (account.bucket == Bucket::kStatement)) {
    return false;
  }
  // Not every version gives a cursor's query an id.
  const bool lacks_id = is<message::Execute>(*owner->message) &&
                        !profile_of(scenario_->settings.server_version)->analyzes_cursor_query;
  return !account.query_id || (lacks_id && account.query_id == 0) ||
         (owner->statement != kNobody &&
          *account.query_id == scenario_->query_id_of(scenario_->statements[owner->statement]));
}

Judgement Judge::judge(const Account& account, Label truth, Standard standard) const {
  if (account.bucket == Bucket::kUnattributed) return Judgement::kUnknown;
  if (truth.owner.is_request() && requests_->find(truth.owner) == nullptr)
    return Judgement::kUnjudged;
  const bool sounds_exact = account.phase >= Phase::kParse || account.bucket > Bucket::kNoStatement;
  const bool is_exact =
      standard == Standard::kByAnswer ? sounds_exact : standard == Standard::kExact;
  if (is_exact ? is_right_exactly(account, truth) : is_right_by_reference(account, truth)) {
    return Judgement::kRight;
  }
  return names_lost_marker(account) ? Judgement::kUnjudged : Judgement::kWrong;
}

Scorecard Judge::score(const NamedRule& rule) const {
  // Each wait has its place beforehand, since a rule charges in an order of its own.
  constexpr uint32_t kNoPlace = UINT32_MAX;
  Scorecard card;
  std::vector<std::vector<uint32_t>> places(trace().backends.size());
  size_t cause_count = 0;
  for (const Recording::Backend& backend : recording_.backends)
    cause_count += backend.causes.size();
  card.charges.reserve(cause_count);
  for (size_t backend = 0; backend < places.size(); ++backend) {
    places[backend].resize(recording_.backends[backend].causes.size(), kNoPlace);
    for (size_t row = 0; row < places[backend].size(); ++row) {
      if (!trace().backends[backend].rows[row].is_wait()) continue;
      places[backend][row] = static_cast<uint32_t>(card.charges.size());
      card.charges.push_back({backend, SIZE_MAX});
    }
  }
  CallbackSink sink([&](const BackendTrace& of, const Row& wait, const Account& account) {
    const size_t backend = backend_of(of.pid);
    if (places.at(backend).empty()) return;
    const size_t row = row_of(backend, wait.seq);
    const uint32_t place = std::exchange(places[backend].at(row), kNoPlace);
    if (place == kNoPlace) return void(card.has_each_wait_once = false);
    const Judgement judgement = judge(account, truth(backend, row), rule.standard);
    if (judgement == Judgement::kWrong) card.wrong_ns += wait.value;
    if (judgement == Judgement::kUnknown) card.unknown_ns += wait.value;
    card.charges[place] = {backend, row, account, judgement};
  });
  (rule.rule_for ? rule.rule_for(scenario()) : rule.rule)(trace(), sink);
  const auto is_skipped = [](const Charge& it) { return it.row == SIZE_MAX; };
  if (std::erase_if(card.charges, is_skipped) != 0) card.has_each_wait_once = false;
  return card;
}

JudgedTrace::JudgedTrace(Judge the_judge, bool has_scopes)
    : judge(std::move(the_judge)), reference(judge.score(reference_rule())) {
  const auto rule = [&](const Trace& trace, ChargeSink& sink) {
    executions = attribute_by_exact_rule(trace, sink);
  };
  if (has_scopes) exact = judge.score({"exact", Standard::kExact, rule});
}

}  // namespace waitlab::sim
