#include "sim/search/outside_rule.h"

#include <sstream>

#include "hooks/trace/csv.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_writer.h"
#include "sim/scenario/grammar.h"
#include "sim/support/child.h"

namespace waitlab::sim {
namespace {

constexpr std::string_view kOutputName = "the rule command's output";

struct ExportedWait {
  const BackendTrace* backend;
  const Row* row;
  std::optional<Account> account;
};

class AnswerReader {
 public:
  explicit AnswerReader(std::string_view header) { columns_.split(header, ','); }

  void read(std::string_view line, std::vector<ExportedWait>& waits) {
    if (fields_.split(line, ',') != FieldSplitter::Outcome::kComplete)
      throw InputError("its quotes do not match");
    const std::string_view event = field("wait_event");
    const std::optional<int64_t> number =
        event.starts_with('w') ? parse_integer(event.substr(1)) : std::nullopt;
    if (!number || static_cast<uint64_t>(*number) >= waits.size()) {
      throw InputError("the trace had no wait called " + in_quotes(event));
    }
    ExportedWait& wait = waits[*number];
    if (wait.account) throw InputError("the wait " + in_quotes(event) + " is charged twice");
    wait.account = account(wait.backend->pid);
  }

 private:
  [[nodiscard]] std::string_view field(std::string_view column, bool required = true) const {
    const Fields columns = columns_.fields();
    const size_t index = std::ranges::find(columns, column) - columns.begin();
    if (index < columns.size() && index < fields_.fields().size()) return fields_.fields()[index];
    if (required) throw InputError("there is no column " + in_quotes(column));
    return "";
  }

  [[nodiscard]] Account account(int32_t own_pid) const {
    Account account = {
        .bucket = Bucket::kStatement,
        .pid = static_cast<int32_t>(parse_integer(field("owner_pid", false)).value_or(own_pid))};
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

void attribute_by_command(const std::string& command, const Trace& trace, ChargeSink& sink) {
  Trace exported = trace;
  std::vector<ExportedWait> waits;
  for (size_t backend = 0; backend < trace.backends.size(); ++backend) {
    for (size_t index = 0; index < trace.backends[backend].rows.size(); ++index) {
      Row& row = exported.backends[backend].rows[index];
      if (!row.is_wait()) continue;
      row.name =
          exported.names.intern(trace.names[row.name].type, 'w' + std::to_string(waits.size()));
      waits.push_back({&trace.backends[backend], &trace.backends[backend].rows[index], {}});
    }
  }
  if (waits.empty()) return;
  std::ostringstream csv;
  write_trace_csv(exported, csv);
  const std::string output =
      run_filter({.arguments = {"/bin/sh", "-c", command}, .keeps_pg_variables = true}, csv.str(),
                 "the rule command " + in_quotes(command), {.seconds = 60, .output_mib = 256});

  const Words lines = split(output, "\r\n");
  AnswerReader reader(lines.empty() ? "" : lines[0]);
  for (size_t number = 1; number < lines.size(); ++number) {
    try {
      reader.read(lines[number], waits);
    } catch (const InputError& error) {
      throw InputError(kOutputName, number + 1, error.what());
    }
  }
  for (const ExportedWait& wait : waits) {
    if (!wait.account) {
      throw InputError(kOutputName, 0,
                       "no row charges the wait 'w" + std::to_string(&wait - waits.data()) + "'");
    }
    sink.charge(*wait.backend, *wait.row, *wait.account);
  }
}

}  // namespace

NamedRule outside_rule(const std::string& command) {
  return {"outside", Standard::kByAnswer, [command](const Trace& trace, ChargeSink& sink) {
            attribute_by_command(command, trace, sink);
          }};
}

}  // namespace waitlab::sim
