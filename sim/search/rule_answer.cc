#include "sim/search/rule_answer.h"

#include <absl/strings/numbers.h>

#include <cmath>

#include "hooks/trace/csv.h"
#include "hooks/trace/decimal.h"
#include "hooks/trace/input_error.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

class AnswerReader {
 public:
  explicit AnswerReader(std::string_view header) { columns_.split(header, ','); }

  RuleTotal read(std::string_view line, size_t number) {
    if (fields_.split(line, ',') != FieldSplitter::Outcome::kComplete)
      throw InputError("its quotes do not match");
    RuleTotal row = {number, std::string(without_formula_guard(field("wait_event"))), account()};
    double total_us = 0;
    if (absl::SimpleAtod(std::string(field("total_time_us", false)), &total_us) && total_us >= 0 &&
        total_us < 1e15) {
      row.total_ns = std::llround(total_us * 1000);
    }
    return row;
  }

 private:
  [[nodiscard]] std::string_view field(std::string_view column, bool required = true) const {
    const Fields columns = columns_.fields();
    const size_t index = std::ranges::find(columns, column) - columns.begin();
    if (index < columns.size() && index < fields_.fields().size()) return fields_.fields()[index];
    if (required) throw InputError("there is no column " + in_quotes(column));
    return "";
  }

  [[nodiscard]] Account account() const {
    Account account = {
        .bucket = Bucket::kStatement,
        .pid = static_cast<int32_t>(parse_integer(field("owner_pid", false)).value_or(0))};
    const std::string_view bucket = field("bucket");
    for (auto it = Bucket::kIdle; it <= Bucket::kMessage;
         it = static_cast<Bucket>(static_cast<int>(it) + 1)) {
      if (bucket == bucket_name(it)) account.bucket = it;
    }
    for (auto it = Phase::kPre; it <= Phase::kCommit;
         it = static_cast<Phase>(static_cast<int>(it) + 1)) {
      if (field("phase", false) == phase_name(it)) account.phase = it;
    }
    if (account.bucket != Bucket::kStatement && account.bucket != Bucket::kMessage) return account;
    const std::optional<int64_t> seq =
        parse_integer(account.bucket == Bucket::kMessage ? field("statement_seq") : bucket);
    if (!seq) throw InputError("the bucket " + in_quotes(bucket) + " names no marker");
    account.seq = *seq;
    return account;
  }

  FieldSplitter columns_;
  FieldSplitter fields_;
};

}  // namespace

std::vector<RuleTotal> read_rule_answer(const std::string& output) {
  const Words lines = split(output, "\r\n");
  AnswerReader reader(lines.empty() ? "" : lines[0]);
  std::vector<RuleTotal> rows;
  for (size_t number = 2; number <= lines.size(); ++number) {
    try {
      rows.push_back(reader.read(lines[number - 1], number));
    } catch (const InputError& error) {
      throw InputError(kRuleOutputName, number, error.what());
    }
  }
  return rows;
}

}  // namespace waitlab::sim
