// Trace files that have been read and merged, but are not held in memory. Every failure is an
// InputError.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "hooks/trace/row_sink.h"
#include "hooks/trace/spool.h"
#include "hooks/trace/trace_file.h"
#include "hooks/trace/trace_notes.h"

namespace waitlab {

class SpooledTrace final : private TraceFileSink {
 public:
  // These see what the files hold as it is read: in any order, and perhaps more than once.
  struct Listeners {
    std::function<void(int32_t pid, const Row& row)> row;
    std::function<void(std::string_view text, const FileLine& where)> annotation;
  };

  explicit SpooledTrace(const SpoolOptions& options = {}, Listeners listeners = {})
      : listeners_(std::move(listeners)), rows_(options) {}

  // Ends the previous file, if any. The name is only for messages.
  void begin_file(std::string_view file_name);
  // The next bytes of that file, cut anywhere.
  void feed(std::string_view bytes);
  // Ends the last file. It comes before any of the calls below.
  void finish();

  NameTable& names() { return names_; }
  [[nodiscard]] std::shared_ptr<const TraceNotes> notes() const { return notes_; }
  [[nodiscard]] bool empty() const { return highest_seqs_.empty(); }
  // Whether any row has a scope, which is what the exact rule needs.
  [[nodiscard]] bool has_scopes() const { return has_scopes_; }

  // Gives the sink every backend in turn, in ascending pid, and each row once. Fails for rows that
  // contradict each other. It may be called again.
  void scan(RowSink& sink);

  // All the rows, in memory.
  Trace load() &&;

 private:
  void add_row(int32_t pid, const Row& row, const FileLine& where) override;
  void add_unfinished_wait(const ParsedRow& wait) override;
  void add_annotation(std::string_view text, const FileLine& where) override;

  Listeners listeners_;
  NameTable names_;
  std::shared_ptr<TraceNotes> notes_ = std::make_shared<TraceNotes>();
  std::deque<std::string> file_names_;
  std::optional<TraceFile> file_;  // The one that is being read.
  Spool<7> rows_;
  std::unordered_map<int32_t, int64_t> highest_seqs_;            // By pid.
  std::pair<const int32_t, int64_t>* recent_backend_ = nullptr;  // Its entry for the last row.
  size_t new_row_count_ = 0;  // Those that cannot have been repeats.
  bool has_scopes_ = false;
};

}  // namespace waitlab
