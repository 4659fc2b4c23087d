#include "hooks/attribute/totals.h"

#include <algorithm>
#include <limits>
#include <ostream>
#include <tuple>

#include "hooks/trace/decimal.h"
#include "hooks/trace/trace_writer.h"

namespace waitlab {
namespace {

uint32_t hash_total_key(const Account& account, NameId name) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  uint64_t hash = static_cast<uint64_t>(account.seq) * kOddMultiplier;
  hash ^=
      static_cast<uint64_t>(account.pid) << 32 | name << 3 | static_cast<uint8_t>(account.phase);
  return static_cast<uint32_t>((hash ^ hash >> 32) * kOddMultiplier >> 32);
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
  if (rows_.size() * 2 >= slots_.size()) grow();
  const uint32_t hash = hash_total_key(account, wait.name);
  for (size_t probe = hash;; ++probe) {
    Slot& slot = slots_[probe & (slots_.size() - 1)];
    if (slot.row_number == 0) {
      rows_.push_back({.account = account, .first_seq = seq, .name = wait.name});
      slot = {.hash = hash, .row_number = static_cast<uint32_t>(rows_.size())};
    }
    if (slot.hash != hash) continue;
    Total& total = rows_[slot.row_number - 1];
    if (total.name != wait.name || total.account != account) continue;
    total.first_seq = std::min(total.first_seq, seq);
    total.total_ns += wait.duration_ns();
    ++total.calls;
    return;
  }
}

void Totals::grow() {
  std::vector<Slot> larger(std::max<size_t>(64, slots_.size() * 2));
  for (const Slot& slot : slots_) {
    if (slot.row_number == 0) continue;
    size_t probe = slot.hash;
    while (larger[probe & (larger.size() - 1)].row_number != 0) ++probe;
    larger[probe & (larger.size() - 1)] = slot;
  }
  slots_ = std::move(larger);
}

TotalRows Totals::finish() && {
  slots_ = std::vector<Slot>();
  std::sort(rows_.begin(), rows_.end(), total_precedes);
  return std::move(rows_);
}

void write_totals_csv(const TotalRows& totals, const NameTable& names, std::ostream& out) {
  const std::vector<std::string> name_fields = csv_names(names);
  std::string text =
      "owner_pid,bucket,statement_seq,query_id,phase,wait_event_type,wait_event,calls,"
      "total_time_us\n";
  for (const Total& total : totals) {
    const Account& account = total.account;
    append_integer(text, account.pid);
    if (account.bucket == Bucket::kStatement) {
      append_integer(text += ',', account.seq);
      append_integer(text += ',', account.seq);
    } else {
      ((text += ',') += bucket_name(account.bucket)) += ',';
    }
    text += ',';
    if (account.query_id) append_integer(text, *account.query_id);
    (text += ',') += phase_name(account.phase);
    (text += ',') += name_fields[total.name];
    append_integer(text += ',', total.calls);
    append_decimal(text += ',', total.total_ns, 3);
    write_when_full(text += '\n', out);
  }
  out << text;
}

}  // namespace waitlab
