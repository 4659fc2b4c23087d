#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "cli/command.h"
#include "cli/gzip_writer.h"
#include "cli/server_recording.h"
#include "report/text.h"

namespace waitlab::cli {
namespace {

struct RecordFlags {
  std::string target;
  std::string time = "30s";
  std::string out;
  bool without_sql = false;
};

// Often enough for a process that writes a million records a second into a ring of the usual size.
constexpr std::chrono::milliseconds kRecordReadInterval(25);

volatile std::sig_atomic_t must_stop_recording = 0;

// A second signal has its usual effect, in case the server does not answer.
void stop_recording_at_a_signal() {
  // A second one meets what was there before, which removes the unfinished file.
  static std::array<struct sigaction, NSIG> before;
  struct sigaction action = {};
  action.sa_handler = [](int signal) {
    must_stop_recording = 1;
    sigaction(signal, &before[signal], nullptr);
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, &before[signal]);
}

void read_for(std::chrono::nanoseconds length, ServerRecording& recording, const GzipWriter& gzip,
              const std::ostream& out) {
  using Clock = std::chrono::steady_clock;
  const bool shows_progress = isatty(STDERR_FILENO) != 0;
  const Clock::time_point began = Clock::now();
  for (auto now = began; now - began < length && must_stop_recording == 0 && out;
       now = Clock::now()) {
    recording.read();
    if (shows_progress) {
      std::cerr << "\rRecording: " << (now - began) / std::chrono::seconds(1) << " s, "
                << report::count_of(recording.record_count(), "record") << ", "
                << report::format_count(gzip.written_size() / 1000) << " kB. Ctrl-C ends it early.";
    }
    std::this_thread::sleep_until(now + kRecordReadInterval);
  }
  if (shows_progress) std::cerr << "\r\x1b[K";
}

std::string summary_of(const ServerRecording& recording) {
  const TraceNotes::End& totals = recording.totals();
  std::string text = report::count_of(totals.request_count, "request") + " ran. Recorded " +
                     report::count_of(recording.record_count(), "record") + ", and lost " +
                     report::count_of(totals.lost_record_count, "record") + " and " +
                     report::count_of(totals.lost_note_count, "note") + ".\n";
  if (totals.lost_record_count != 0 || totals.lost_note_count != 0) {
    text += "A larger pg_waitlab.trace_ring_size loses less.\n";
  }
  if (const uint64_t count = recording.unnamed_relation_count(); count != 0) {
    text += "Could not look up the name of " + report::count_of(count, "relation") + ".\n";
  }
  return text;
}

ExitStatus record_server(const RecordFlags& flags) {
  const std::optional<int64_t> length_ns = parse_duration_ns(flags.time);
  if (!length_ns || *length_ns == 0) {
    throw InputError("--time takes a duration such as 30s, not " + in_quotes(flags.time));
  }
  if (flags.out.empty() || (flags.out == "-" && isatty(STDOUT_FILENO) != 0)) {
    throw InputError("--out takes a file, or - for a pipe");
  }
  ServerConnection connection(flags.target);
  umask(umask(0) | S_IRWXG | S_IRWXO);  // The file may have other people's SQL.
  std::string summary;
  ExitStatus status = ExitStatus::kSuccess;
  write_bytes(flags.out, [&](std::ostream& out) {
    GzipWriter gzip(out);
    stop_recording_at_a_signal();
    ServerRecording recording(connection, !flags.without_sql,
                              [&](std::string_view lines) { gzip.write(lines); });
    try {
      read_for(std::chrono::nanoseconds(*length_ns), recording, gzip, out);
      recording.end();
      summary = summary_of(recording);
    } catch (const InputError& error) {
      // What led up to a server's end is worth the most.
      summary = "The recording was cut short, and has " +
                report::count_of(recording.record_count(), "record") + ":\n" +
                report::indented(error.what(), "  ");
      status = ExitStatus::kCheckFailed;
    }
    gzip.finish();
  });
  (flags.out == "-" ? std::cerr : std::cout) << summary;
  return status;
}

}  // namespace

Action record_command(CLI::App& app) {
  app.description("Capture a running server's waits into one file, for explain and attribute");
  app.footer(
      "waitlab record --time 30s --out incident.csv.gz\n"
      "waitlab record 'host=db1 user=dba dbname=shop' --no-sql --out incident.csv.gz");
  const auto flags = std::make_shared<RecordFlags>();
  app.add_option("CONNINFO", flags->target,
                 "A database, connection string or URI; as for psql, PGHOST and the rest apply");
  app.add_option("--time", flags->time, "Stop after this long, or at Ctrl-C")
      ->type_name("DURATION");
  app.add_option("--out", flags->out, "The file to write, compressed with gzip")
      ->type_name("FILE")
      ->required();
  app.add_flag("--no-sql", flags->without_sql, "Leave out the text of statements");
  return [flags] { return record_server(*flags); };
}

}  // namespace waitlab::cli
