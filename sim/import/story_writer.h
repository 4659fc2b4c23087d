// What both readers of a trace do alike: read the inside of a statement, keep track of portals, and
// decide, as each transaction ends, which messages would have made it.
#pragma once

#include "sim/import/story.h"

namespace waitlab::sim::import {

class StoryWriter {
 public:
  enum class Ending : uint8_t {
    kCommit,
    kFailure,
    kRollback,
    kFailureOrRollback,  // Of a utility command, whose markers are the same for both.
    kNone,               // The trace ends first.
  };

  StoryWriter(const NameTable& names, std::span<const Row> the_rows, Assumptions& the_assumptions)
      : rows(the_rows), assumptions(the_assumptions), names_(names) {}

  Occurrence& operator[](uint32_t occurrence) { return story.occurrences[occurrence]; }
  [[nodiscard]] bool is_pause(const Row& row) const;
  // The kind of the first of the patch's markers from this row on, or kOtherMarker. A ClientRead
  // ends the search, with kIdle, if `stops_at_pause`.
  [[nodiscard]] RecordKind next_marker(size_t from, bool stops_at_pause) const;

  uint32_t add_occurrence(int64_t query_id, StatementKind kind = StatementKind::kSelect);
  void add_wait(uint32_t occurrence, Stage stage, const Row& wait);
  // Gives it the first `count` of the held waits.
  void give_held(uint32_t occurrence, Stage stage, size_t count = SIZE_MAX);
  // Reads on from just after the marker that starts it. Returns whether its end marker came.
  bool read_inside(uint32_t occurrence, const Row& start, uint32_t nesting = 0);
  // The same, for a statement that `caller` runs.
  void read_nested(uint32_t caller, Stage stage, const Row& start, uint32_t nesting = 0);

  void add_scene(Scene::Kind kind, uint32_t occurrence = kNobody);
  void add_pause(const Row& wait);
  void add_interrupt(const Row& wait);
  // Gives the held waits to a message that writes no marker, and ends no transaction.
  void describe_with_held();
  void parse(uint32_t occurrence);
  // Called before anything that would replace the unnamed portal.
  void name_open_portals();
  void bind(uint32_t occurrence);
  void query(uint32_t occurrence);
  void call_function(uint32_t occurrence);
  void execute(uint32_t occurrence);
  // After its top-level marker. If it turns out to be a COPY, this reads the rest.
  bool read_statement(uint32_t occurrence, const Row& start);
  void shut_down(uint32_t occurrence);
  void fail(uint32_t occurrence, Stage stage);
  // Makes earlier and later commands the SAVEPOINT and ROLLBACK TO. False if there is none.
  bool assume_savepoint();
  // Who pays for the end of the transaction; kNobody if it has no statement.
  [[nodiscard]] uint32_t payer() const;
  [[nodiscard]] uint32_t last_that_can_defer() const;
  [[nodiscard]] bool is_in_transaction() const { return payer() != kNobody || owes_rollback_; }
  void end_transaction(Ending ending);

  Story story;
  const std::span<const Row> rows;
  size_t at = 0;                 // The next row to read.
  std::vector<const Row*> held;  // Waits that have no owner yet.
  std::vector<uint32_t> open_portals;
  Assumptions& assumptions;

 private:
  [[nodiscard]] bool is_bare_command(uint32_t occurrence) const;
  [[nodiscard]] bool is_followed_by_rollback() const;
  bool read_copy(uint32_t occurrence);
  void note_execution(uint32_t occurrence);
  // Returns whether the transaction is a block, and names its BEGIN and its end.
  bool settle_block(Ending ending);
  void write_block(std::span<const Scene> scenes);
  void write_implicit(std::span<const Scene> scenes, Ending ending);
  void write_as_extended(uint32_t occurrence);

  const NameTable& names_;
  size_t transaction_start_ = 0;    // In the scenes.
  std::vector<uint32_t> executed_;  // These two: in this transaction.
  uint32_t last_touched_ = kNobody;
  uint32_t transaction_ = 0;
  bool has_savepoint_ = false;
  bool owes_rollback_to_ = false;
  bool owes_rollback_ = false;
};

}  // namespace waitlab::sim::import
