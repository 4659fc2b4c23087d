#include "sim/search/campaign.h"

#include <absl/container/btree_map.h>
#include <absl/time/clock.h>

namespace waitlab::sim {
namespace {

struct Batch {
  uint64_t first = 0;
  uint64_t count = 0;
};

// It ends early at a failure, so that the totals can end there too, and when it has taken a while.
Parcel run_batch(const Target& target, Parcel request) {
  Batch batch;
  request.take(batch);
  const absl::Time deadline = absl::Now() + absl::Milliseconds(100);
  CaseTotals totals = {.sums = std::vector<uint64_t>(target.sum_count)};
  do {
    note_case(batch.first + totals.case_count);
    heartbeat();
    target.run(batch.first + totals.case_count++, totals);
  } while (totals.case_count < batch.count && !should_stop() && absl::Now() < deadline &&
           (totals.findings.empty() || !totals.findings.back().is_failure));

  Parcel reply;
  reply.put(totals.case_count);
  for (const uint64_t sum : totals.sums) reply.put(sum);
  for (const Finding& it : totals.findings) reply.put(it.number, it.is_failure, it.what.bytes);
  return reply;
}

class Foreman {
 public:
  Foreman(const Campaign& campaign, const Target& target)
      : campaign_(campaign), target_(target), batches_(campaign.job_count), next_(campaign.first) {
    totals_.sums.resize(target.sum_count);
    const auto job = [&](Parcel request) { return run_batch(target, std::move(request)); };
    while (workers_.size() < campaign.job_count) {
      workers_.push_back(std::make_unique<Worker>(job, target.patience));
    }
  }

  CaseTotals run() {
    const absl::Time deadline = absl::Now() + campaign_.time;
    // When the time is up, a case that is under way still ends or is found to hang. After an
    // interrupt it has only a moment.
    absl::Time give_up = absl::InfiniteFuture();
    while (failure_count_ < campaign_.failures_max && absl::Now() < give_up && hand_out()) {
      Worker::await_any(workers_);
      for (size_t job = 0; job < workers_.size(); ++job) {
        if (!workers_[job]->is_busy()) continue;
        if (auto result = workers_[job]->collect()) receive(job, std::move(*result));
      }
      if (!campaign_.go_on(totals_.case_count, target_.noun)) {
        give_up = std::min(give_up, absl::Now() + absl::Seconds(2));
      }
      is_stopping_ |= should_stop() ||
                      (absl::Now() >= deadline && totals_.case_count >= campaign_.untimed_count);
      for (size_t job = 0; is_stopping_ && job < workers_.size(); ++job)
        workers_[job]->ask_to_stop();
    }
    totals_.has_abandoned_case =
        absl::Now() >= give_up && std::ranges::any_of(workers_, &Worker::is_busy);
    return totals_;
  }

 private:
  // Returns whether anyone is at work.
  bool hand_out() {
    for (size_t job = 0; job < workers_.size(); ++job) {
      if (workers_[job]->is_busy()) continue;
      batches_[job] = next_batch();
      if (batches_[job].count != 0) workers_[job]->request(Parcel().put(batches_[job]));
    }
    return std::ranges::any_of(workers_, &Worker::is_busy);
  }

  Batch next_batch() {
    // A failure that is known must be reported, so the cases before it are run whatever the time.
    const auto has_failed = [](const auto& it) {
      return std::ranges::any_of(it.second.findings, &Finding::is_failure);
    };
    if (is_stopping_ && (should_stop() || std::ranges::none_of(waiting_, has_failed))) return {};
    if (!left_over_.empty()) {
      const auto [first, count] = *left_over_.begin();
      left_over_.erase(first);
      return {first, count};
    }
    // Nobody runs far ahead of a slow case, which keeps the memory for results flat.
    if (is_stopping_ || next_ > campaign_.last || waiting_.size() > 1024) return {};
    // Small near the end, so that short ranges are shared out too.
    const uint64_t count =
        std::min(batch_size_, 1 + (campaign_.last - next_) / (4 * workers_.size()));
    return {std::exchange(next_, next_ + count), count};
  }

  void receive(size_t job, Worker::Result result) {
    Batch batch = batches_[job];
    CaseTotals done = {.case_count = 1, .sums = std::vector<uint64_t>(target_.sum_count)};
    if (Parcel* reply = std::get_if<Parcel>(&result)) {
      reply->take(done.case_count);
      for (uint64_t& sum : done.sums) reply->take(sum);
      while (!reply->is_empty()) {
        Finding& finding = done.findings.emplace_back();
        reply->take(finding.number, finding.is_failure, finding.what.bytes);
      }
      batch_size_ = std::min<uint64_t>(2 * done.case_count, 1024);
    } else {
      // What it had done before the fatal case went with it.
      const uint64_t fatal =
          std::clamp(workers_[job]->case_number(), batch.first, batch.first + batch.count - 1);
      if (fatal != batch.first) left_over_[batch.first] = fatal - batch.first;
      batch = {fatal, batch.first + batch.count - fatal};
      done.findings.push_back({fatal, true, {}, std::get<Violation>(result)});
    }
    if (done.case_count < batch.count)
      left_over_[batch.first + done.case_count] = batch.count - done.case_count;
    waiting_[batch.first] = std::move(done);
    fold();
  }

  void fold() {
    while (failure_count_ < campaign_.failures_max) {
      auto next = waiting_.extract(campaign_.first + totals_.case_count);
      if (next.empty()) return;
      totals_.case_count += next.mapped().case_count;
      for (size_t i = 0; i < totals_.sums.size(); ++i) totals_.sums[i] += next.mapped().sums[i];
      for (Finding& finding : next.mapped().findings) {
        target_.take(finding);
        failure_count_ += finding.is_failure ? 1 : 0;
      }
    }
  }

  const Campaign& campaign_;
  const Target& target_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<Batch> batches_;  // By worker.
  uint64_t next_;
  uint64_t batch_size_ = 1;
  absl::btree_map<uint64_t, uint64_t> left_over_;  // How many, by first number.
  absl::btree_map<uint64_t, CaseTotals> waiting_;  // For earlier ones.
  CaseTotals totals_;
  uint32_t failure_count_ = 0;
  bool is_stopping_ = false;
};

}  // namespace

Deadline::Deadline(absl::Duration from_now) : at_(absl::Now() + from_now) {}

absl::Duration Deadline::time_left() const { return at_ - absl::Now(); }

CaseTotals Campaign::run(const Target& target) const { return Foreman(*this, target).run(); }

}  // namespace waitlab::sim
