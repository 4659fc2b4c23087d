// Trace files that have been read and merged, but are not held in memory. Every failure is an
// InputError.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "hooks/trace/spool.h"
#include "hooks/trace/trace_file.h"
#include "hooks/trace/trace_notes.h"
#include "hooks/trace/trace_source.h"

namespace waitlab {

class SpooledTrace final : public TraceSource, private TraceFileSink {
 public:
  explicit SpooledTrace(const SpoolOptions& options = {}) : rows_(options) {}

  // Ends the previous file, if any. The name is only for messages.
  void begin_file(std::string_view file_name);
  // The next bytes of that file, cut anywhere.
  void feed(std::string_view bytes);
  // Ends the last file. It comes before any of the calls below.
  void finish();

  [[nodiscard]] std::shared_ptr<const TraceNotes> notes() const { return notes_; }
  [[nodiscard]] bool empty() const { return highest_seqs_.empty(); }
  [[nodiscard]] const NameTable& names() const override { return names_; }
  [[nodiscard]] bool has_scopes() const override { return has_scopes_; }
  // Gives each row once. Fails for rows that contradict each other.
  TraceSize scan(RowSink& sink) override;

  // All the rows, in memory.
  Trace load() &&;

 private:
  void add_row(int32_t pid, const Row& row, const FileLine& where) override;
  void add_unfinished_wait(const ParsedRow& wait) override;
  void add_annotation(std::string_view text, const FileLine& where) override;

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
