// Each backend is a process, with a track each for requests, waits, markers and every owner lane.
#include <absl/strings/str_cat.h>

#include "hooks/trace/decimal.h"
#include "report/json.h"
#include "report/page/page.h"
#include "report/page/timeline.h"

namespace waitlab::report {
namespace {

class PerfettoWriter {
 public:
  PerfettoWriter(const Recording& recording, std::ostream& out)
      : recording_(recording),
        trace_(recording.explained.trace),
        out_(out),
        origin_ns_(trace_span(trace_).begin_ns) {}

  void write() {
    out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
    for (size_t backend = 0; backend < trace_.backends.size(); ++backend) write_backend(backend);
    const Explanation& explanation = recording_.explained.explanation;
    for (const Request& it : explanation.log.requests) {
      event('X', it.pid, kRequests,
            it.latency_ns() > explanation.over_ns ? "slow request" : "request",
            times({it.start_ns, it.end_ns}) + (it.aborted ? R"(,"args":{"aborted":true})" : ""));
    }
    out_ << "\n]}\n";
  }

 private:
  enum Track { kRequests, kWaits, kMarkers, kFirstLane };

  void write_backend(size_t index) {
    const auto& [pid, rows] = trace_.backends[index];
    const auto named = [](const std::string& it) {
      return R"("args":{"name":)" + json_text(it) + '}';
    };
    event('M', pid, kRequests, "process_name", named(recording_.explained.captions.backend(pid)));
    std::vector<std::string> tracks = {"requests", "waits", "markers"};
    for (const OwnerLane& lane : recording_.lanes) tracks.push_back(lane.name);
    for (size_t track = 0; track < tracks.size(); ++track) {
      event('M', pid, track, "thread_name", named(tracks[track]));
    }
    for (size_t row = 0; row < rows.size(); ++row) {
      rows[row].is_wait() ? write_wait(index, row) : write_marker(pid, rows[row]);
    }
  }

  void write_wait(size_t backend, size_t row) {
    const auto& [pid, rows] = trace_.backends[backend];
    const std::string when = times(range_of(rows[row]));
    event('X', pid, kWaits, trace_.names[rows[row].name].label(),
          absl::StrCat(when, R"(,"args":{"seq":")", rows[row].seq, R"("})"));
    for (size_t lane = 0; lane < recording_.lanes.size(); ++lane) {
      const Answer answer = recording_.lanes[lane].answers[backend][row];
      const char* const prefix = answer.judgement == Judgement::kWrong ? "WRONG: " : "";
      event('X', pid, kFirstLane + lane, prefix + pictured_owner(recording_, answer), when);
    }
  }

  void write_marker(int32_t pid, const Row& marker) {
    std::string rest = R"("s":"t","ts":)";
    append_decimal(rest, marker.timestamp_ns - origin_ns_, 3);
    absl::StrAppend(&rest, R"(,"args":{"seq":")", marker.seq, R"(","depth":)", marker.depth);
    if (marker.value != 0) {
      const Captions& captions = recording_.explained.captions;
      rest += R"(,"statement":)" + json_text(captions.statement(Bucket::kStatement, marker.value));
    }
    event('i', pid, kMarkers, trace_.names[marker.name].event, rest + '}');
  }

  [[nodiscard]] std::string times(TimeRange range) const {
    std::string text = R"("ts":)";
    append_decimal(text, range.begin_ns - origin_ns_, 3);
    append_decimal(text += R"(,"dur":)", range.end_ns - range.begin_ns, 3);
    return text;
  }

  void event(char phase, int32_t pid, size_t track, const std::string& name,
             const std::string& rest) {
    // The viewer takes thread ids to be unique across processes, as Linux's are.
    constexpr size_t kAboveEveryPid = 10'000'000;
    const size_t index = std::ranges::lower_bound(trace_.backends, pid, {}, &BackendTrace::pid) -
                         trace_.backends.begin();
    const size_t thread = kAboveEveryPid + index * (kFirstLane + recording_.lanes.size()) + track;
    const auto [quoted, is_new] = quoted_names_.try_emplace(name);
    if (is_new) quoted->second = json_text(name);
    out_ << absl::StrCat(std::exchange(separator_, ",\n"), R"({"ph":")", std::string(1, phase),
                         R"(","pid":)", pid, R"(,"tid":)", thread, R"(,"name":)", quoted->second,
                         ",", rest, "}");
  }

  const Recording& recording_;
  const Trace& trace_;
  std::ostream& out_;
  const int64_t origin_ns_;
  std::unordered_map<std::string, std::string> quoted_names_;  // Quoting is most of the work.
  const char* separator_ = "\n";
};

}  // namespace

void write_perfetto(const Recording& recording, std::ostream& out) {
  PerfettoWriter(recording, out).write();
}

}  // namespace waitlab::report
