#include "hooks/attribute/totals.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "hooks/attribute/totals_writer.h"
#include "hooks/trace/nearly_sorted.h"

namespace waitlab {
namespace {

auto account_key(const Account& account) {
  return std::tie(account.pid, account.seq, account.bucket, account.phase, account.query_id);
}

bool total_precedes(const Total& left, const Total& right) {
  const auto key = [](const Total& total) {
    return std::tie(total.account.pid, total.first_seq, total.account.seq, total.account.phase,
                    total.account.bucket, total.name);
  };
  return key(left) < key(right);
}

}  // namespace

void Totals::charge(const BackendTrace& backend, const Row& wait, const Account& account) {
  // A worker's seq says nothing about the order in its leader's trace.
  const int64_t seq = backend.pid == account.pid ? wait.seq : std::numeric_limits<int64_t>::max();
  Total& total = row_for(account, wait.name);
  total.first_seq = total.calls++ == 0 ? seq : std::min(total.first_seq, seq);
  total.total_ns += wait.duration_ns();
}

Total& Totals::row_for(const Account& account, NameId name) {
  if (name >= events_.size()) events_.resize(name + 1);
  EventIndex& index = events_[name];
  const auto key = account_key(account);
  const auto key_of = [](const Total* total) { return account_key(total->account); };
  const auto add_row = [&] { return &rows_.emplace_back(Total{.account = account, .name = name}); };

  if (index.ascending.empty() || key_of(index.ascending.back()) < key) {
    return *index.ascending.emplace_back(add_row());
  }
  if (index.ascending.back()->account == account) return *index.ascending.back();
  Total* const found = *std::partition_point(index.ascending.begin(), index.ascending.end(),
                                             [&](const Total* it) { return key_of(it) < key; });
  if (found->account == account) return *found;
  Total*& other = index.others[key];
  if (other == nullptr) other = add_row();
  return *other;
}

TotalRows Totals::finish() && {
  events_.clear();
  sort_nearly_sorted(rows_, total_precedes);
  return std::move(rows_);
}

void write_totals_csv(const TotalRows& totals, const NameTable& names, std::ostream& out) {
  TotalsWriter writer(names, out);
  for (const Total& total : totals) writer.write(total);
  writer.flush();
}

}  // namespace waitlab
