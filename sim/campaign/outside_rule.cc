#include "sim/campaign/outside_rule.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <sstream>

#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_writer.h"
#include "sim/campaign/isolation.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

constexpr std::string_view kOutputName = "the rule command's output";
constexpr unsigned kCommandSecondsMax = 60;
constexpr off_t kOutputBytesMax = off_t{256} << 20;

// Files in memory, and not pipes, so that neither side can block the other.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("waitlab", MFD_CLOEXEC)) {
    if (descriptor_ < 0) throw InputError("cannot create a file for the rule command");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

std::string run_filter(const std::string& command, const std::string& input) {
  const MemoryFile in;
  const MemoryFile out;
  if (pwrite(in.descriptor(), input.data(), input.size(), 0) !=
      static_cast<ssize_t>(input.size())) {
    throw InputError("cannot write the trace for the rule command");
  }
  const pid_t child = fork_child();
  if (child == 0) {
    std::signal(SIGINT, SIG_DFL);
    dup2(in.descriptor(), STDIN_FILENO);
    dup2(out.descriptor(), STDOUT_FILENO);
    alarm(kCommandSecondsMax);
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
    _exit(127);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) {
    const std::string how =
        !WIFSIGNALED(status)          ? "exited with status " + std::to_string(WEXITSTATUS(status))
        : WTERMSIG(status) == SIGALRM ? "ran for over 60 s"
                                      : "was killed by signal " + std::to_string(WTERMSIG(status));
    throw InputError("the rule command " + in_quotes(command) + ' ' + how);
  }
  const off_t size = lseek(out.descriptor(), 0, SEEK_END);
  if (size > kOutputBytesMax) throw InputError(kOutputName, 0, "over the limit of 256 MiB");
  std::string output(static_cast<size_t>(size), '\0');
  if (pread(out.descriptor(), output.data(), output.size(), 0) != size) {
    throw InputError(kOutputName, 0, "cannot be read");
  }
  return output;
}

// No field that matters here can hold a comma: the events are of our own naming.
Words fields_of(std::string_view line) {
  Words fields;
  for (size_t begin = 0; begin <= line.size();) {
    std::string_view field = line.substr(begin, line.find(',', begin) - begin);
    begin += field.size() + 1;
    if (field.size() >= 2 && field.front() == '"' && field.back() == '"') {
      field = field.substr(1, field.size() - 2);
    }
    fields.push_back(field);
  }
  return fields;
}

std::optional<int64_t> integer_in(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

struct ExportedWait {
  const BackendTrace* backend;
  const Row* row;
  std::optional<Account> account;
};

class AnswerReader {
 public:
  explicit AnswerReader(std::string_view header) : columns_(fields_of(header)) {}

  void read(std::string_view line, std::vector<ExportedWait>& waits) {
    fields_ = fields_of(line);
    const std::string_view event = field("wait_event");
    const std::optional<int64_t> number =
        event.starts_with('w') ? integer_in(event.substr(1)) : std::nullopt;
    if (!number || static_cast<uint64_t>(*number) >= waits.size()) {
      throw InputError("the trace had no wait called " + in_quotes(event));
    }
    ExportedWait& wait = waits[*number];
    if (wait.account) throw InputError("the wait " + in_quotes(event) + " is charged twice");
    wait.account = account(wait.backend->pid);
  }

 private:
  [[nodiscard]] std::string_view field(std::string_view column, bool required = true) const {
    const auto index =
        static_cast<size_t>(std::find(columns_.begin(), columns_.end(), column) - columns_.begin());
    if (index < columns_.size() && index < fields_.size()) return fields_[index];
    if (required) throw InputError("there is no column " + in_quotes(column));
    return "";
  }

  [[nodiscard]] Account account(int32_t own_pid) const {
    Account account = {
        .bucket = Bucket::kStatement,
        .pid = static_cast<int32_t>(integer_in(field("owner_pid", false)).value_or(own_pid))};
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
        integer_in(account.bucket == Bucket::kMessage ? field("statement_seq") : bucket);
    if (!seq) throw InputError("the bucket " + in_quotes(bucket) + " names no marker");
    account.seq = *seq;
    return account;
  }

  Words columns_;
  Words fields_;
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
  const std::string output = run_filter(command, csv.str());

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
