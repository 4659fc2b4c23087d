#include "report/rule_lanes.h"

#include "sim/search/outside_rule.h"
#include "sim/search/owner_names.h"

namespace waitlab::report {

RuleLanes::Lane& RuleLanes::lane_named(const std::string& name) {
  const auto found = std::ranges::find(lanes_, name, [](const Lane& it) { return it.score.name; });
  return found != lanes_.end() ? *found : lanes_.emplace_back(Lane{{name}});
}

void RuleLanes::add(const sim::JudgedTrace& piece, const sim::NamedRule* another) {
  const sim::Judge& judge = piece.judge;
  if (std::ranges::none_of(judge.scenario().actors, &sim::Actor::is_client)) return;
  if (judge.recording().obstacle != nullptr && piece.reference.charges.empty()) return;
  const sim::OwnerNames names(judge);
  const auto keep = [&](Lane& lane, const sim::Charge& it, const std::string& owner,
                        sim::Judgement judgement) {
    const BackendTrace& backend = judge.trace().backends[it.backend];
    const uint32_t number =
        owner_numbers_.try_emplace(owner, owner_numbers_.size() + 1).first->second;
    lane.answers.push_back({backend.pid,
                            backend.rows[it.row].seq,
                            backend.rows[it.row].timestamp_ns,
                            {number, static_cast<Judgement>(judgement)}});
  };
  const auto add_rule = [&](const std::string& name, const sim::Scorecard& card) {
    Lane& lane = lane_named(name);
    lane.score.wrong_ns += card.wrong_ns;
    lane.score.unknown_ns += card.unknown_ns;
    for (const sim::Charge& it : card.charges) {
      lane.score.wrong_count += it.judgement == sim::Judgement::kWrong ? 1 : 0;
      if (keeps_answers_) keep(lane, it, names.account(it.account), it.judgement);
    }
  };
  Lane& truth = lane_named("truth");
  for (const sim::Charge& it : piece.reference.charges) {
    if (keeps_answers_)
      keep(truth, it, names.truth(judge.truth(it.backend, it.row)), sim::Judgement::kRight);
  }
  add_rule("reference", piece.reference);
  if (piece.exact) add_rule("exact", *piece.exact);
  if (another != nullptr) add_rule(another->name, judge.score(*another));
  if (rule_command_.empty()) return;
  const sim::NamedRule rule = sim::outside_rule(rule_command_);
  add_rule(rule.name, judge.score(rule));
}

std::vector<RuleScore> RuleLanes::scores() const {
  std::vector<RuleScore> scores;
  for (size_t i = 1; i < lanes_.size(); ++i) scores.push_back(lanes_[i].score);
  return scores;
}

void RuleLanes::draw(Recording& recording) const {
  if (!keeps_answers_) return;
  recording.owners.resize(1 + owner_numbers_.size());
  for (const auto& [owner, number] : owner_numbers_) recording.owners[number] = owner;
  const std::vector<BackendTrace>& shown = recording.explained.trace.backends;
  for (const auto& [score, answers] : lanes_) {
    OwnerLane& lane = recording.lanes.emplace_back(OwnerLane{score});
    for (const BackendTrace& backend : shown) lane.answers.emplace_back(backend.rows.size());
    for (const auto& [pid, seq, timestamp_ns, answer] : answers) {
      const auto backend = std::ranges::lower_bound(shown, pid, {}, &BackendTrace::pid);
      if (backend == shown.end() || backend->pid != pid) continue;
      // A later ring of the same process may have taken the row's place.
      const auto row = std::ranges::lower_bound(backend->rows, seq, {}, &Row::seq);
      if (row == backend->rows.end() || row->timestamp_ns != timestamp_ns) continue;
      lane.answers[backend - shown.begin()][row - backend->rows.begin()] = answer;
    }
  }
}

}  // namespace waitlab::report
