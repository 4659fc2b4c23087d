#include "sim/search/prove.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "sim/engine/enumerator.h"
#include "sim/engine/orders.h"
#include "sim/search/reproduce.h"

namespace waitlab::sim {
namespace {

// ---- In a worker ----

// A bounded piece of the search below one path.
struct Slice {
  Path path;  // Afterwards, that of its last run, or the same one if nothing below it is left.
  uint64_t execution_count = 0;
  uint64_t schedule_count = 0;
  std::vector<Weakening> orders;
  std::string obstacle;
  Trial trial;
};

void note_order(std::vector<Weakening>& orders, const Weakening& order) {
  if (std::ranges::count(orders, order) == 0) orders.push_back(order);
}

// Returns what keeps this execution from counting towards a proof, or nothing.
std::string check_execution(const Enumerator& enumerator, const Run& run,
                            const TrialOptions& options, Trial& trial) {
  constexpr const char* kUnrepeatable =
      "the subject does not repeat itself; does it keep mutable globals, or share memory "
      "unannounced?";
  const Scenario& scenario = *options.scenario;
  const uint32_t seed = scenario.settings.seed;
  const Execution& execution = enumerator.execution();
  const bool has_overlap = Engine::instance().memory().has_overlapping_words();
  const bool has_ended =
      enumerator.ending() == Enumerator::Ending::kComplete && !Engine::instance().was_stopped();
  const std::vector<StepOrder> orders =
      has_ended ? strictest_orders(execution) : std::vector<StepOrder>();
  if (orders.empty()) check_for_trial(scenario, seed, run, options, trial);
  if (has_overlap) return "the subject accesses the same bytes as words of different sizes";
  for (size_t i = 0; i < orders.size() && !trial.failure; ++i) {
    Follower follower(execution, orders[i]);
    const Run again = play_for_trial(scenario, {.seed = seed, .strategy = &follower}, options);
    check_for_trial(scenario, seed, again, options, trial);
    if (!follower.has_followed()) return kUnrepeatable;
  }
  if (enumerator.ending() == Enumerator::Ending::kUnrepeatable) return kUnrepeatable;
  if (has_ended) return "";
  return enumerator.ending() == Enumerator::Ending::kTooLong
             ? absl::StrCat("an execution takes over ", Enumerator::kStepsMax,
                            " steps, the last at ", execution.steps.back().operation.site.text(),
                            "; is that in a loop which does more than wait?")
             : "an execution was cut short by a violation that is ignored";
}

Slice search_slice(Path path, uint64_t schedules_max, const TrialOptions& options) {
  const Scenario& scenario = *options.scenario;
  const size_t fixed_count = path.size();
  Slice slice = {std::move(path)};
  Enumerator enumerator(scenario.slot_count(), options.bounds.faults);
  do {
    enumerator.begin(slice.path);
    const Run run = play_for_trial(
        scenario, {.seed = scenario.settings.seed, .strategy = &enumerator}, options);
    ++slice.schedule_count;
    if (enumerator.ending() == Enumerator::Ending::kRedundant) continue;
    ++slice.execution_count;
    for (const Execution::Step& step : enumerator.execution().steps) {
      const Operation& it = step.operation;
      if (it.kind > Operation::Kind::kSignalFence || options.weakening != nullptr) continue;
      if (it.order != Order::kRelaxed || it.kind == Operation::Kind::kSignalFence) {
        note_order(slice.orders, {it.site, it.kind, it.order, it.order});
      }
    }
    slice.obstacle = check_execution(enumerator, run, options, slice.trial);
  } while (!slice.trial.failure && slice.obstacle.empty() && slice.schedule_count < schedules_max &&
           !should_stop() && next_path(slice.path, fixed_count));
  return slice;
}

// ---- In the parent ----

// The part of the tree of forks that has branches still to search.
class OpenTree {
 public:
  struct Node;
  struct Branch {
    std::shared_ptr<Node> from;  // Null for the root.
    uint32_t taken = 0;
  };
  struct Node {
    Branch above;
    Fork fork;
  };

  static Path path_of(const Branch& branch) {
    Path path;
    for (const Branch* it = &branch; it->from; it = &it->from->above) {
      path.push_back({it->taken, it->from->fork.count, it->from->fork.may_wait});
    }
    std::ranges::reverse(path);
    return path;
  }

  static double share_of(const Branch& branch) {
    double share = 1;
    for (const Branch* it = &branch; it->from; it = &it->from->above)
      share /= it->from->fork.branch_count();
    return share;
  }

  // What a slice below `branch` has left open, given the path that it ended with.
  void reopen(Branch branch, const Path& ended) {
    size_t depth = path_of(branch).size();
    for (size_t above = depth; const std::shared_ptr<Node>& node : nodes_above(branch)) {
      if (!ended[--above].may_wait || std::exchange(node->fork.may_wait, true)) continue;
      open.push_back({node, node->fork.count});
    }
    for (; depth < ended.size(); ++depth) {
      const Fork& fork = ended[depth];
      const auto node = std::make_shared<Node>(Node{branch, fork});
      for (uint32_t next = fork.taken + 1; next < fork.branch_count(); ++next)
        open.push_back({node, next});
      branch = {node, fork.taken};
    }
  }

  std::vector<Branch> open = {{}};

 private:
  static std::vector<std::shared_ptr<Node>> nodes_above(const Branch& branch) {
    std::vector<std::shared_ptr<Node>> nodes;
    for (const Branch* it = &branch; it->from; it = &it->from->above) nodes.push_back(it->from);
    return nodes;
  }
};

// Works in rounds of a size that owes nothing to the clock or the jobs, so neither does its result.
class Prover {
 public:
  Prover(const Campaign& campaign, const TrialOptions& options,
         const std::function<void(const Proof&)>& show_progress)
      : campaign_(campaign), options_(options), show_progress_(show_progress) {}

  Proof run() {
    constexpr size_t kSlicesMax = 1024;
    const Deadline deadline(campaign_.time);
    // The first slices are short, to spread the work.
    for (uint64_t length = 8; !tree_.open.empty(); length = std::min<uint64_t>(4 * length, 512)) {
      const auto first = tree_.open.end() - std::min<ptrdiff_t>(kSlicesMax, std::ssize(tree_.open));
      round_.assign(first, tree_.open.end());
      tree_.open.erase(first, tree_.open.end());
      run_round(length, deadline.time_left());
      estimate();
      if (proof_.failure || !proof_.obstacle.empty()) break;
      if (folded_count_ == round_.size() && tree_.open.empty()) break;
      if (!should_stop() && !deadline.has_passed()) continue;
      proof_.obstacle = should_stop() ? "it was interrupted" : "the time ran out";
      break;
    }
    proof_.verdict = proof_.failure            ? Proof::Verdict::kViolated
                     : proof_.obstacle.empty() ? Proof::Verdict::kProved
                                               : Proof::Verdict::kIncomplete;
    return std::move(proof_);
  }

 private:
  void run_round(uint64_t length, absl::Duration time) {
    Campaign campaign = {0, round_.size() - 1, campaign_.job_count, /*failures_max=*/1, time};
    campaign.show_progress = [&](uint64_t, const char*) {
      if (!show_progress_ || !next_progress_.has_passed()) return;
      next_progress_ = Deadline(kProgressInterval);
      estimate();
      show_progress_(proof_);
    };
    // Before anything is folded, which changes the tree.
    std::vector<Path> paths(round_.size());
    std::ranges::transform(round_, paths.begin(), OpenTree::path_of);
    Target target = {.noun = "slice"};
    target.run = [&](uint64_t number, CaseTotals& totals) {
      const Slice slice = search_slice(paths[number], length, options_);
      Parcel what;
      what.put(slice.path, slice.execution_count, slice.schedule_count, slice.orders,
               slice.obstacle, slice.trial.schedule_count, slice.trial.verdicts,
               slice.trial.failure.has_value());
      totals.findings.push_back({number, slice.trial.failure || !slice.obstacle.empty(), what});
    };
    target.take = [&](Finding& finding) {
      if (!finding.death && !fold(finding.what)) return;
      proof_.failure =
          reproduce_search(*options_.scenario, options_, {}, [&](const TrialOptions& it) {
            return search_slice(paths[finding.number], length, it).trial;
          });
      if (!proof_.failure) {
        proof_.obstacle = finding.death ? finding.death->detail : "a failure did not repeat";
      }
    };
    folded_count_ = 0;
    static_cast<void>(campaign.run(target));
  }

  // Returns whether the slice found a failure.
  bool fold(Parcel& what) {
    Slice slice;
    bool has_failed = false;
    what.take(slice.path, slice.execution_count, slice.schedule_count, slice.orders,
              proof_.obstacle, slice.trial.schedule_count, slice.trial.verdicts, has_failed);
    tree_.reopen(round_[folded_count_++], slice.path);
    proof_.execution_count += slice.execution_count;
    proof_.schedule_count += slice.schedule_count;
    proof_.order_count += slice.trial.schedule_count;
    for (const Weakening& order : slice.orders) note_order(proof_.orders, order);
    for (size_t i = 0; i < proof_.verdicts.size(); ++i)
      proof_.verdicts[i] += slice.trial.verdicts[i];
    return has_failed;
  }

  // Each branch is taken to have an equal share of its fork. The easy shares tend to go first, so
  // what is left is taken to be as dense as the latest work, if that is denser than the whole.
  void estimate() {
    double left = 0;
    for (const OpenTree::Branch& it : tree_.open) left += OpenTree::share_of(it);
    for (size_t i = folded_count_; i < round_.size(); ++i) left += OpenTree::share_of(round_[i]);
    const auto done = static_cast<double>(proof_.schedule_count);
    if (done > 2 * marks_[1].done) marks_ = {marks_[1], {done, left}};
    const auto density_since = [&](Mark mark) {
      return (done - mark.done) / std::max(mark.left - left, 1e-12);
    };
    const double density = std::max(density_since({}), density_since(marks_[0]));
    proof_.share_done = done == 0 ? 0 : done / (done + left * density);
  }

  struct Mark {
    double done = 0;
    double left = 1;
  };

  const Campaign& campaign_;
  const TrialOptions& options_;
  const std::function<void(const Proof&)>& show_progress_;
  OpenTree tree_;
  std::vector<OpenTree::Branch> round_;
  size_t folded_count_ = 0;  // Of the round.
  static constexpr absl::Duration kProgressInterval = absl::Milliseconds(250);
  Deadline next_progress_{kProgressInterval};
  std::array<Mark, 2> marks_{};  // The older is from before the latest half of the work.
  Proof proof_;
};

// One step down. From relaxed, that is a signal fence's removal.
std::vector<Order> weaker_orders(const Weakening& it) {
  if (it.from == Order::kAcqRel) return {Order::kAcquire, Order::kRelease};
  if (it.from != Order::kSeqCst) return {Order::kRelaxed};
  if (it.kind == Operation::Kind::kLoad) return {Order::kAcquire};
  return {it.kind == Operation::Kind::kStore ? Order::kRelease : Order::kAcqRel};
}

}  // namespace

Proof prove(const Campaign& campaign, TrialOptions options,
            const std::function<void(const Proof&)>& show_progress) {
  Scenario scenario = *options.scenario;
  if (const char* why = obstacle_to_causal_order(scenario)) throw InputError(why);
  if (const std::string why = obstacle_to_search(scenario); !why.empty()) throw InputError(why);
  scenario.settings.causal_order = 1;
  scenario.schedule.clear();
  options.scenario = &scenario;
  return Prover(campaign, options, show_progress).run();
}

std::vector<Need> find_needs(const Campaign& campaign, std::span<const TrialOptions> options,
                             std::span<const Proof> proofs) {
  std::vector<Weakening> orders;
  for (const Proof& proof : proofs) {
    for (const Weakening& order : proof.orders) note_order(orders, order);
  }
  std::ranges::sort(orders, {}, [](const Weakening& it) {
    return std::tuple(std::string_view(it.site.file), it.site.line, it.kind, it.from);
  });
  const Deadline deadline(campaign.time);
  std::vector<Need> needs;
  for (const Weakening& order : orders) {
    for (const Order weaker : weaker_orders(order)) {
      Need& need = needs.emplace_back(Need{{order.site, order.kind, order.from, weaker}});
      for (size_t i = 0; i < proofs.size() && need.verdict != Proof::Verdict::kViolated; ++i) {
        if (std::ranges::count(proofs[i].orders, order) == 0) continue;
        TrialOptions weakened = options[i];
        weakened.weakening = &need.weakening;
        const bool goes_on = campaign.go_on(needs.size(), "weaker order") && !deadline.has_passed();
        const Proof proof =
            goes_on
                ? prove({.job_count = campaign.job_count, .time = deadline.time_left()}, weakened)
                : Proof();
        if (proof.verdict != Proof::Verdict::kProved) need.verdict = proof.verdict, need.proof = i;
        if (proof.failure) need.property = proof.failure->violation.property;
      }
    }
  }
  return needs;
}

}  // namespace waitlab::sim
