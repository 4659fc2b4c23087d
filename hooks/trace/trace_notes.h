// What trace files hold besides their records: a recording's notes, and waits that had not ended.
// docs/recording.md has the format. Times are on the records' clock.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "hooks/trace/trace.h"

namespace waitlab {

class Note;
struct FileLine;

// A relation's database, which is 0 for a shared one, and its OID.
using RelationKey = std::pair<uint32_t, uint32_t>;

struct TraceNotes {
  struct End {
    int64_t at_ns = 0;
    uint64_t request_count = 0;  // Those that the server saw end, whether or not the file has them.
    uint64_t lost_record_count = 0;
    uint64_t lost_note_count = 0;
  };
  struct Recording {
    int64_t at_ns = 0;
    int64_t unix_us = 0;  // The same moment.
    std::string server;
    std::optional<End> end;  // Absent if it was cut short.
  };
  struct Backend {
    std::string type;
    std::string user;
    std::string database;
    std::string application;
  };
  // A process's latest statement, or its open transaction, from `since_ns` to at least `at_ns`.
  struct Span {
    int64_t since_ns = 0;
    int64_t at_ns = 0;
    std::string_view sql;
  };
  struct Lock {
    int64_t since_ns = 0;  // Before the recording began, if the process was already waiting then.
    std::string_view mode;
    std::optional<RelationKey> relation;
    std::optional<int32_t> blocker;  // 0 is a prepared transaction.
    bool blocker_holds = false;      // Otherwise it is ahead in the queue.
  };
  struct UnfinishedWait {
    Row row;  // As if it ended when the ring was read. Its seq means nothing.
    int64_t query_id = 0;
  };

  // By pid, and then by the moment of the note.
  template <typename T>
  using Timeline = std::map<std::pair<int32_t, int64_t>, T>;

  TraceNotes() = default;
  TraceNotes(const TraceNotes&) = delete;  // The views point into `texts_`.
  TraceNotes& operator=(const TraceNotes&) = delete;

  // Takes what follows "#@". Kinds and keys that this version does not know are passed over.
  void add(std::string_view text, const FileLine& where);
  void add_unfinished_wait(int32_t pid, const UnfinishedWait& wait);

  // What the server counted, if there are recordings and none was cut short.
  [[nodiscard]] std::optional<End> totals() const;
  // These two give null or nothing if the notes do not say.
  [[nodiscard]] const Backend* backend_at(int32_t pid, int64_t at_ns) const;
  [[nodiscard]] std::string_view sql_at(int32_t pid, int64_t at_ns) const;

  std::map<int64_t, Recording> recordings;  // By their start.
  Timeline<Backend> backends;
  Timeline<Span> statements;
  Timeline<Lock> locks;
  std::map<int32_t, Span> open_transactions;  // The latest of each pid, these two.
  std::map<int32_t, UnfinishedWait> unfinished_waits;
  std::map<int64_t, std::string_view> queries;  // One example of each query id.
  std::map<RelationKey, std::string> relations;

 private:
  std::string_view keep(std::string text) { return *texts_.insert(std::move(text)).first; }
  void add_lock(const Note& note);
  void add_end(const Note& note);

  std::unordered_set<std::string> texts_;
  size_t note_count_ = 0;
};

// "lock pid=7 mode=ShareLock". Each failure is an InputError that names `where`.
class Note {
 public:
  Note(std::string_view text, const FileLine& where);

  [[nodiscard]] std::string_view kind() const { return kind_; }
  [[nodiscard]] bool has(std::string_view key) const { return values_.contains(key); }
  // Empty if it is absent.
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] int64_t number(std::string_view key, int64_t min, int64_t max) const;
  [[nodiscard]] RelationKey relation() const;
  [[nodiscard]] TraceNotes::End as_end() const;

 private:
  const FileLine& where_;
  std::string_view kind_;
  std::map<std::string_view, std::string_view> values_;
};

}  // namespace waitlab
