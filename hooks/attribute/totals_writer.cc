#include "hooks/attribute/totals_writer.h"

namespace waitlab {

TotalsWriter::TotalsWriter(const NameTable& names, std::ostream& out)
    : csv_(names,
           "owner_pid,bucket,statement_seq,query_id,phase,wait_event_type,wait_event,calls,"
           "total_time_us",
           out) {}

void TotalsWriter::write(const Total& total) {
  const Account& account = total.account;
  const bool is_statement = account.bucket == Bucket::kStatement;
  const std::string_view seq = is_statement ? seq_.text_of(account.seq) : "";
  csv_.word(pid_.text_of(account.pid));
  csv_.word(is_statement ? seq : bucket_name(account.bucket));
  csv_.word(seq);
  csv_.word(account.query_id ? query_id_.text_of(*account.query_id) : "");
  csv_.word(phase_name(account.phase));
  csv_.name(total.name);
  csv_.integer(total.calls);
  csv_.microseconds(total.total_ns);
  csv_.end_row();
}

std::string_view TotalsWriter::RepeatingInteger::text_of(int64_t value) {
  if (value != value_) {
    value_ = value;
    text_.clear();
    append_integer(text_, value);
  }
  return text_;
}

}  // namespace waitlab
