// Each backend is a process, with a track each for requests, waits, markers and every owner lane.
#include "cli/files.h"
#include "cli/json.h"
#include "cli/page/page.h"
#include "cli/page/timeline.h"
#include "hooks/trace/decimal.h"

namespace waitlab::cli {
namespace {

class PerfettoWriter {
 public:
  PerfettoWriter(const Page& page, const ChunkSink& sink)
      : page_(page), sink_(sink), origin_ns_(trace_span(page.trace).begin_ns) {
    for (NameId id = 0; id < page.trace.names.size(); ++id) {
      const EventName& name = page.trace.names[id];
      names_.push_back(json_text(name.kind == RecordKind::kWait ? name.label() : name.event));
    }
  }

  void write() {
    text_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
    for (const BackendTrace& backend : page_.trace.backends) write_backend(backend);
    for (const Request& request : page_.explanation.log.requests) {
      const bool is_slow = request.latency_ns() > page_.explanation.over_ns;
      begin_slice(request.pid, kRequests, is_slow ? R"("slow request")" : R"("request")",
                  {request.start_ns, request.end_ns});
      text_ += request.aborted ? R"(,"args":{"aborted":true}})" : "}";
    }
    sink_(text_ += "\n]}\n");
  }

 private:
  enum Track { kRequests, kWaits, kMarkers, kFirstLane };

  void write_backend(const BackendTrace& backend) {
    const int32_t pid = backend.pid;
    name_track(pid, kRequests, R"("process_name")", page_.captions.backend(pid));
    std::vector<std::string> tracks = {"requests", "waits", "markers"};
    for (const OwnerLane& lane : page_.lanes) tracks.push_back(lane.name);
    for (size_t track = 0; track < tracks.size(); ++track) {
      name_track(pid, track, R"("thread_name")", tracks[track]);
    }
    for (const Row& row : backend.rows) {
      if (row.is_wait()) {
        write_wait(backend, row);
      } else {
        write_marker(pid, row);
      }
    }
  }

  void write_wait(const BackendTrace& backend, const Row& wait) {
    const TimeRange range = {wait.timestamp_ns - wait.duration_ns(), wait.timestamp_ns};
    begin_slice(backend.pid, kWaits, names_[wait.name], range);
    append_integer(text_ += R"(,"args":{"seq":")", wait.seq);
    text_ += R"("}})";
    for (size_t lane = 0; lane < page_.lanes.size(); ++lane) {
      const OwnerLane::Answer answer = page_.lanes[lane].answer(backend, wait);
      const char* const prefix = answer.mark == OwnerLane::Mark::kWrong ? "WRONG: " : "";
      begin_slice(backend.pid, kFirstLane + lane, json_text(prefix + answer.owner), range);
      text_ += '}';
    }
  }

  void write_marker(int32_t pid, const Row& marker) {
    begin_event('i', pid, kMarkers, names_[marker.name]);
    append_decimal(text_ += R"(,"s":"t","ts":)", marker.timestamp_ns - origin_ns_, 3);
    append_integer(text_ += R"(,"args":{"seq":")", marker.seq);
    append_integer(text_ += R"(","depth":)", marker.depth);
    if (marker.query_id() != 0) {
      text_ += R"(,"statement":)";
      text_ += json_text(page_.captions.statement(Bucket::kStatement, marker.query_id()));
    }
    text_ += "}}";
  }

  void name_track(int32_t pid, size_t track, std::string_view kind, const std::string& name) {
    begin_event('M', pid, track, kind);
    text_.append(R"(,"args":{"name":)").append(json_text(name)).append("}}");
  }

  void begin_slice(int32_t pid, size_t track, std::string_view quoted_name, TimeRange range) {
    begin_event('X', pid, track, quoted_name);
    append_decimal(text_ += R"(,"ts":)", range.begin_ns - origin_ns_, 3);
    append_decimal(text_ += R"(,"dur":)", range.end_ns - range.begin_ns, 3);
  }

  // Leaves the object open.
  void begin_event(char phase, int32_t pid, size_t track, std::string_view quoted_name) {
    constexpr size_t kChunkBytesMin = 65'536;
    if (text_.size() >= kChunkBytesMin) sink_(std::exchange(text_, {}));
    text_.append(std::exchange(separator_, ",\n")).append(R"({"ph":")").append(1, phase);
    append_integer(text_ += R"(","pid":)", pid);
    append_integer(text_ += R"(,"tid":)", thread_id(pid, track));
    text_.append(R"(,"name":)").append(quoted_name);
  }

  // The viewer takes thread ids to be unique across processes, as Linux's are.
  [[nodiscard]] int64_t thread_id(int32_t pid, size_t track) const {
    constexpr size_t kAboveEveryPid = 10'000'000;
    const std::vector<BackendTrace>& backends = page_.trace.backends;
    const size_t index =
        std::ranges::lower_bound(backends, pid, {}, &BackendTrace::pid) - backends.begin();
    return static_cast<int64_t>(kAboveEveryPid + index * (kFirstLane + page_.lanes.size()) + track);
  }

  const Page& page_;
  const ChunkSink& sink_;
  int64_t origin_ns_;
  std::vector<std::string> names_;  // As JSON strings, by NameId.
  std::string text_;
  const char* separator_ = "\n";
};

}  // namespace

void write_perfetto_file(const std::string& path, const Page& page) {
  stream_file_atomically(path, [&](const ChunkSink& sink) { PerfettoWriter(page, sink).write(); });
}

}  // namespace waitlab::cli
