#include "hooks/attribute/totals.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "hooks/trace/trace_writer.h"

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

// Rules charge almost in order, which makes an insertion sort linear. It gives up when they do not.
void sort_totals(TotalRows& rows) {
  size_t moves_left = 4 * rows.size();
  for (auto next = rows.begin(); next != rows.end(); ++next) {
    for (auto row = next; row != rows.begin() && total_precedes(*row, *(row - 1)); --row) {
      if (moves_left-- == 0) return std::sort(rows.begin(), rows.end(), total_precedes);
      std::iter_swap(row, row - 1);
    }
  }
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
  sort_totals(rows_);
  return std::move(rows_);
}

void write_totals_csv(const TotalRows& totals, const NameTable& names, std::ostream& out) {
  CsvWriter csv(names,
                "owner_pid,bucket,statement_seq,query_id,phase,wait_event_type,wait_event,calls,"
                "total_time_us",
                out);
  for (const Total& total : totals) {
    const Account& account = total.account;
    csv.integer(account.pid);
    if (account.bucket == Bucket::kStatement) {
      csv.integer(account.seq);
      csv.integer(account.seq);
    } else {
      csv.word(bucket_name(account.bucket));
      csv.word("");
    }
    account.query_id ? csv.integer(*account.query_id) : csv.word("");
    csv.word(phase_name(account.phase));
    csv.name(total.name);
    csv.integer(total.calls);
    csv.microseconds(total.total_ns);
    csv.end_row();
  }
  csv.flush();
}

}  // namespace waitlab
